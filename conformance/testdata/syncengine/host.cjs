// The least that serves @supabase/stripe-sync-engine: all billing logic is the library's, with its default options.
const http = require("node:http");
const { buffer } = require("node:stream/consumers");
const { StripeSync } = require("@supabase/stripe-sync-engine");
const Stripe = require("stripe");

const { DATABASE_URL, PORT, STRIPE_API_BASE, STRIPE_SECRET_KEY, STRIPE_WEBHOOK_SECRET } = process.env;

const sync = new StripeSync({
  poolConfig: { connectionString: DATABASE_URL },
  stripeSecretKey: STRIPE_SECRET_KEY,
  stripeWebhookSecret: STRIPE_WEBHOOK_SECRET,
});
// The library has no option for Stripe's address.
const base = new URL(STRIPE_API_BASE);
sync.stripe = new Stripe(STRIPE_SECRET_KEY, { host: base.hostname, port: base.port, protocol: "http" });
sync.postgresClient.pool.on("error", console.error);

http
  .createServer(async (request, response) => {
    if (request.method !== "POST" || request.url !== "/webhooks") {
      return response.writeHead(404).end();
    }
    try {
      await sync.processWebhook(await buffer(request), request.headers["stripe-signature"]);
      response.writeHead(200).end();
    } catch (error) {
      console.error(error.message);
      response.writeHead(error.type === "StripeSignatureVerificationError" ? 400 : 500).end();
    }
  })
  .listen(PORT, "127.0.0.1");
