import { pool } from "./db";
import { env } from "./env";

/**
 * Sends the receipts that are due. A grant commits with its receipt marked due, so none is lost.
 * If we die between sending and noting it, the key makes the mail service drop the repeat.
 */
export async function sendReceipts(customer: string): Promise<void> {
  const { rows } = await pool.query<{ payment: string; email: string }>(
    "select payment, email from grants join users on users.id = user_id where customer = $1 and receipt_due",
    [customer],
  );
  for (const { payment, email } of rows) {
    const response = await fetch(env("RECEIPT_URL"), {
      method: "POST",
      headers: { "Content-Type": "application/json", "Idempotency-Key": `receipt-${payment}` },
      body: JSON.stringify({ to: email, payment }),
      signal: AbortSignal.timeout(5000),
    });
    const answer = await response.text();
    if (!response.ok) throw new Error(`the receipt for ${payment} was refused: ${answer}`);
    await pool.query("update grants set receipt_due = false where payment = $1", [payment]);
  }
}
