import { cookies } from "next/headers";
import { pool } from "./db";

export interface User {
  id: string;
  email: string;
  customer: string | null;
  paid_until: Date | null;
  features: string[];
  credits: number;
}

export async function currentUser(): Promise<User | undefined> {
  const token = (await cookies()).get("token")?.value ?? "";
  if (!/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(token)) return undefined;
  const { rows } = await pool.query<User>(
    `select id, email, customer, paid_until, features,
       (select coalesce(sum(credits), 0)::integer from grants where user_id = users.id) as credits
     from users where token = $1`,
    [token],
  );
  return rows[0];
}
