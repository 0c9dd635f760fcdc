package main

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tillproof/tillproof/conformance"
	"github.com/tillproof/tillproof/conformance/specimens"
	"github.com/tillproof/tillproof/internal/pgtemp/pgtest"
	"github.com/tillproof/tillproof/internal/scaffold"
)

// TestSuite runs the scripts of check, demo and init.
func TestSuite(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/suite",
		Setup: func(env *testscript.Env) error {
			env.Values["t"] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":    exits,
			"specimen": writeSpecimen,
		},
	})
}

// exits CODE COMMAND... runs a command and holds it to an exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// specimen NAME FILE [LINE...] writes a specimen's config, with a database of its own and further lines.
func writeSpecimen(ts *testscript.TestScript, _ bool, args []string) {
	config := specimens.Config(args[0], "tillproof specimen")
	for _, line := range append(args[2:], "database: "+pgtest.URL(ts.Value("t").(testing.TB))) {
		config = append(config, "\n"+line...)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), config, 0o600))
}

func TestInitWritesAValidConfigForEveryStack(t *testing.T) {
	for _, stack := range append(scaffold.Stacks(), "") {
		t.Chdir(t.TempDir())
		if err := scaffold.Init(".", stack, t.Output()); err != nil {
			t.Fatal(err)
		}
		if _, err := conformance.Load(conformance.DefaultPath); err != nil {
			t.Errorf("%s: %v", stack, err)
		}
	}
}
