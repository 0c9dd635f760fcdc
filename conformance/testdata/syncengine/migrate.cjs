const { runMigrations } = require("@supabase/stripe-sync-engine");

runMigrations({
  databaseUrl: process.env.DATABASE_URL,
  schema: "stripe",
  // The library only logs a migration that fails.
  logger: {
    info() {},
    error(error) {
      throw error;
    },
  },
});
