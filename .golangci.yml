version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        suite: # A suite built on the runtime would inherit its mistakes.
          files: ["**/conformance/**", "**/stripesim/**"]
          deny:
            - {pkg: github.com/tillproof/tillproof$, desc: the suite never imports the runtime}
            - {pkg: github.com/tillproof/tillproof/billing, desc: the suite never imports the runtime}
            - {pkg: github.com/tillproof/tillproof/postgres, desc: the suite never imports the runtime}
            - {pkg: github.com/tillproof/tillproof/console, desc: the suite never imports the runtime}
        simulator:
          files: ["**/stripesim/**"]
          deny:
            - {pkg: github.com/tillproof/tillproof/conformance, desc: the simulator stands alone}
        runtime: # Tests may use the simulator and the store.
          files: ["${base-path}/*.go", "**/billing/**", "**/postgres/**", "**/console/**", "!$test"]
          deny:
            - {pkg: github.com/tillproof/tillproof/conformance, desc: the runtime never imports the suite}
            - {pkg: github.com/tillproof/tillproof/stripesim, desc: the runtime never imports the suite}
        no-sql:
          files: ["${base-path}/*.go", "**/billing/**", "**/console/**", "!$test"]
          deny:
            - {pkg: github.com/tillproof/tillproof/postgres, desc: only the store knows the database}
            - {pkg: github.com/jackc/pgx, desc: only the store knows the database}
    gocritic:
      disabled-checks: [mapKey] # Keys here are often phrases or payloads.
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling # Nothing can be done about a failed Close or Fprint.
    paths:
      - node_modules
    rules:
      - path: (^|/)internal/ # Their names are not API, so a comment must earn its place.
        linters: [revive]
        text: "^exported:"
formatters:
  enable: [gofmt, goimports]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
