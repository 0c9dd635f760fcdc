import { notFound } from "next/navigation";
import Stripe from "stripe";
import { fulfill } from "@/lib/billing";
import { idOf, stripe } from "@/lib/stripe";
import { currentUser } from "@/lib/user";

// The buyer may get here before the webhook does, after it, or never.
export default async function Success({ searchParams }: { searchParams: Promise<{ session_id?: string | string[] }> }) {
  const [{ session_id }, user] = await Promise.all([searchParams, currentUser()]);
  if (typeof session_id !== "string" || !session_id || !user?.customer) notFound();

  const session = await stripe()
    .checkout.sessions.retrieve(session_id)
    .catch((error: unknown) => {
      if (error instanceof Stripe.errors.StripeError && error.statusCode === 404) notFound();
      throw error;
    });
  if (idOf(session.customer) !== user.customer) notFound();
  await fulfill(user.customer, session);

  return (
    <>
      <h1>{session.payment_status === "unpaid" ? "We are waiting for your payment" : "Thank you"}</h1>
      <a href="/">See your account</a>
    </>
  );
}
