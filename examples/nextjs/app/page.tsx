import { catalog } from "@/lib/catalog";
import { currentUser } from "@/lib/user";

export default async function Home() {
  const user = await currentUser();
  if (!user) {
    return (
      <form method="post" action="/api/signup">
        <h1>Credit shop</h1>
        <label>
          E-mail <input name="email" type="email" required />
        </label>{" "}
        <button>Sign up</button>
      </form>
    );
  }
  return (
    <form method="post" action="/api/checkout">
      <h1>{user.credits} credits</h1>
      <p>{user.paid_until ? `Subscribed until ${user.paid_until.toDateString()}.` : "No subscription."}</p>
      <p>Features: {user.features.join(", ") || "none"}.</p>
      {catalog.map(({ price, name }) => (
        <button key={price} name="price" value={price} style={{ marginRight: "0.5rem" }}>
          Buy {name}
        </button>
      ))}
    </form>
  );
}
