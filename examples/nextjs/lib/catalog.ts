export const catalog = [
  { price: "price_pack", name: "500 credits", mode: "payment", credits: 500 },
  { price: "price_pro", name: "Pro, monthly", mode: "subscription", credits: 1000 },
  { price: "price_max", name: "Max, monthly", mode: "subscription", credits: 3000 },
] as const;

export function itemFor(price: unknown) {
  return catalog.find((item) => item.price === price);
}

/** A price that is not in the catalog belongs to another product, and gives nothing. */
export function creditsFor(price: string | undefined, quantity: number | null): number {
  return (itemFor(price)?.credits ?? 0) * (quantity ?? 1);
}
