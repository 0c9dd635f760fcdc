// The proxy's tests raise an error in each statement or transaction that mentions "doomed".
import assert from "node:assert/strict";
import { pipeline } from "node:stream/promises";
import postgres from "postgres";

const sql = postgres(process.env.DATABASE_URL, { max: 1 });
const injected = { code: "57014" };
const add = (note, on = sql) => on`insert into notes values (${note})`;

await assert.rejects(add("doomed"), injected);
await add("prepared");

const pipelined = await Promise.allSettled([add("first"), add("doomed"), add("third")]);
assert.deepEqual(pipelined.map((result) => result.status), ["fulfilled", "rejected", "fulfilled"]);

await assert.rejects(sql.begin((tx) => [add("rolled back", tx), add("doomed", tx)]), injected);

let rows = 0;
await sql`select generate_series(1, 25)`.cursor(10, (page) => void (rows += page.length));
assert.equal(rows, 25);

await pipeline(["copied\n"], await sql`copy notes from stdin`.writable());

await add("last");
await sql.end();
