create table if not exists users (
  id uuid primary key default gen_random_uuid(),
  email text not null unique,
  token uuid not null unique default gen_random_uuid(), -- the sign-in cookie
  customer text unique,
  paid_until timestamptz, -- null without a live subscription
  features text[] not null default '{}'
);

-- One row for each payment, under its own id: a Checkout Session or an invoice.
-- A balance is their sum, so writing a row twice cannot grant twice.
create table if not exists grants (
  payment text primary key,
  user_id uuid not null references users,
  credits integer not null,
  receipt_due boolean not null default false
);
create index if not exists grants_user on grants (user_id);
