import { hash, timingSafeEqual } from "node:crypto";
import { syncCustomer } from "@/lib/billing";
import { pool } from "@/lib/db";
import { env } from "@/lib/env";
import { sendReceipts } from "@/lib/receipts";

// For a nightly cron job.
export async function POST(request: Request): Promise<Response> {
  const digest = (text: string) => hash("sha256", text, "buffer");
  if (!timingSafeEqual(digest(request.headers.get("authorization") ?? ""), digest(`Bearer ${env("CRON_SECRET")}`))) {
    return new Response("wrong secret", { status: 401 });
  }
  const { rows } = await pool.query<{ customer: string }>("select customer from users where customer is not null");
  const failed: string[] = [];
  for (const { customer } of rows) {
    try {
      await syncCustomer(customer);
      await sendReceipts(customer);
    } catch (error) {
      // One customer must not keep the rest from being repaired.
      console.error(customer, error);
      failed.push(customer);
    }
  }
  return Response.json({ failed }, { status: failed.length > 0 ? 500 : 200 });
}
