// The proxy's tests raise an error in each statement or transaction that mentions "doomed".
import assert from "node:assert/strict";
import pg from "pg";

const client = new pg.Client(process.env.DATABASE_URL);
await client.connect();
const injected = { code: "57014" };
const add = (note) => client.query({ name: "add", text: "insert into notes values ($1)", values: [note] });

await assert.rejects(add("doomed"), injected);
await add("prepared");

await client.query("begin");
await add("its commit will fail");
await assert.rejects(client.query("commit /* doomed */"), injected);

await client.query("begin");
await assert.rejects(add("doomed"), injected);
await assert.rejects(add("aborted"), { code: "25P02" });
await client.query("rollback");

// A row limit makes the driver send Execute and Flush, and Sync only at the end.
const paged = await new Promise((resolve, reject) => {
  const query = new pg.Query({ text: "select generate_series(1, $1::int)", values: [25], rows: 10 });
  const rows = [];
  client.query(query).on("row", (row) => rows.push(row)).on("error", reject).on("end", () => resolve(rows));
});
assert.equal(paged.length, 25);

await add("last");
await client.end();
