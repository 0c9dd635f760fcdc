package conformance_test

import (
	"context"
	"log"
	"os"

	"github.com/tillproof/tillproof/conformance"
)

func ExampleRun() {
	cfg, err := conformance.Load("tillproof.yaml")
	if err != nil {
		log.Fatal(err)
	}
	report, err := conformance.Run(context.Background(), cfg, conformance.Options{Only: []string{"refunds"}})
	if err != nil {
		log.Fatal(err)
	}
	if err := report.WriteText(os.Stdout); err != nil {
		log.Fatal(err)
	}
	os.Exit(report.ExitCode())
}
