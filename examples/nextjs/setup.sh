#!/bin/sh
# Installs and builds, unless that is done and nothing has changed since. Then creates the tables.
set -e

stale() {
  stamp=$1
  shift
  [ ! -e "$stamp" ] || [ -n "$(find "$@" -newer "$stamp")" ]
}

if stale node_modules/.package-lock.json package-lock.json; then
  npm ci --include=dev --no-audit --no-fund
fi
if stale .next/built app lib tsconfig.json package-lock.json; then
  npm run build
  touch .next/built
fi
node migrate.js
