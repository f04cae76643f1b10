// Command recheck judges a saved history again.
package main

import (
	"errors"
	"fmt"
	"os"

	"example.com/zklock/tests/faults/checker"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "recheck:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("give one argument, the path of a history.jsonl")
	}
	file, err := os.Open(args[0])
	if err != nil {
		return err
	}
	defer file.Close()
	history, err := checker.Read(file)
	if err != nil {
		return err
	}
	report := checker.Check(history, checker.Options{})
	for _, v := range report.Violations {
		fmt.Println(v)
	}
	judged := len(report.Expiries)
	report.Expiries = nil
	fmt.Printf("%+v\n%d silent holders were judged\n", report.Evidence, judged)
	if len(report.Violations) > 0 {
		return fmt.Errorf("%d violations", len(report.Violations))
	}
	return nil
}
