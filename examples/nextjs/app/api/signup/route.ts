import { cookies } from "next/headers";
import { pool } from "@/lib/db";

// A stand-in for real sign-in: whoever first names an address has it.
export async function POST(request: Request): Promise<Response> {
  const email = (await request.formData()).get("email");
  if (typeof email !== "string" || !email.includes("@")) return new Response("give an e-mail address", { status: 400 });
  const { rows } = await pool.query<{ token: string }>(
    "insert into users (email) values ($1) on conflict do nothing returning token",
    [email],
  );
  if (!rows[0]) return new Response("that address is taken", { status: 409 });
  (await cookies()).set("token", rows[0].token, { httpOnly: true, sameSite: "lax" });
  return new Response(null, { status: 303, headers: { Location: "/" } });
}
