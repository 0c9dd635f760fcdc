import Stripe from "stripe";
import { env } from "./env";

let client: Stripe | undefined;

export function stripe(): Stripe {
  if (!client) {
    // STRIPE_API_BASE is the one thing that this app does for tillproof.
    const base = new URL(process.env.STRIPE_API_BASE ?? "https://api.stripe.com");
    client = new Stripe(env("STRIPE_SECRET_KEY"), {
      host: base.hostname,
      port: base.port || undefined,
      protocol: base.protocol === "http:" ? "http" : "https",
      // Most calls are made under a lock, so they fail fast. Stripe sends the event again.
      timeout: 5000,
      maxNetworkRetries: 0,
    });
  }
  return client;
}

export function idOf(object: string | { id: string } | null | undefined): string | undefined {
  return typeof object === "string" ? object : object?.id;
}

/** Reads a list to its last page, or throws. */
export async function all<T>(list: AsyncIterable<T>): Promise<T[]> {
  const items: T[] = [];
  for await (const item of list) items.push(item);
  return items;
}
