create table if not exists accounts (
    id             ACCOUNT_KEY primary key,
    email          text   not null,
    token          text   not null unique default gen_random_uuid(),
    packs          bigint not null default 0,
    allowance      bigint not null default 0,
    allowance_from bigint not null default 0 -- start of the latest paid period
);

create table if not exists customers (
    id      text primary key,
    account ACCOUNT not null,
    adopted boolean not null default false -- first named by a Checkout Session
);

-- One row for a pack's Checkout Session or a period's invoice. It is also the outbox of receipts.
create table if not exists payments (
    id          text primary key,
    account     ACCOUNT not null,
    credits     bigint  not null,
    receipt_due boolean not null,
    event_type  text    not null, -- what first reported it
    event_id    text    not null
);

create table if not exists subscriptions (
    id         text primary key,
    account    ACCOUNT not null,
    live       boolean not null,
    period_end bigint  not null
);
create index if not exists subscriptions_account on subscriptions (account);

create table if not exists entitlements (
    customer text primary key,
    account  ACCOUNT not null,
    features jsonb   not null
);
create index if not exists entitlements_account on entitlements (account);
