import { itemFor } from "@/lib/catalog";
import { pool } from "@/lib/db";
import { env } from "@/lib/env";
import { stripe } from "@/lib/stripe";
import { currentUser, type User } from "@/lib/user";

export async function POST(request: Request): Promise<Response> {
  const user = await currentUser();
  if (!user) return new Response("sign up first", { status: 401 });
  const item = itemFor((await request.formData()).get("price"));
  if (!item) return new Response("no such price", { status: 400 });

  const session = await stripe().checkout.sessions.create({
    customer: user.customer ?? (await createCustomer(user)),
    mode: item.mode,
    line_items: [{ price: item.price, quantity: 1 }],
    success_url: `${env("APP_URL")}/success?session_id={CHECKOUT_SESSION_ID}`,
    cancel_url: env("APP_URL"),
  });
  return new Response(null, { status: 303, headers: { Location: session.url ?? "/" } });
}

// The link is stored before anything can be bought, so no event finds its customer unknown.
async function createCustomer(user: User): Promise<string | undefined> {
  const { id } = await stripe().customers.create({ email: user.email }, { idempotencyKey: `customer-${user.id}` });
  const { rows } = await pool.query<{ customer: string }>(
    "update users set customer = coalesce(customer, $2) where id = $1 returning customer",
    [user.id, id],
  );
  return rows[0]?.customer;
}
