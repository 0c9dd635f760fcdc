import pg from "pg";

export const pool = new pg.Pool({
  connectionString: process.env.DATABASE_URL,
  max: 20,
  // A worker that stalls loses its session, and with it the lock and the right to commit.
  idle_in_transaction_session_timeout: 10_000,
  lock_timeout: 1000,
});
// Without listeners, a connection that breaks between two queries ends the process.
pool.on("error", console.error);
pool.on("connect", (client) => client.on("error", () => undefined));

/**
 * Runs work in a transaction that locks the customer's user, if the customer is ours.
 * Work must read Stripe inside it: then the last to commit is also the last to have read.
 */
export async function withCustomer(
  customer: string,
  work: (tx: pg.PoolClient, user: string) => Promise<void>,
): Promise<void> {
  const tx = await pool.connect();
  let committed = false;
  try {
    await tx.query("begin");
    const { rows } = await tx.query<{ id: string }>("select id from users where customer = $1 for update", [customer]);
    if (rows[0]) await work(tx, rows[0].id);
    await tx.query("commit");
    committed = true;
  } finally {
    // Closing the connection rolls back, whatever state the failure left it in.
    tx.release(!committed);
  }
}
