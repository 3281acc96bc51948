// Command mutants takes each safety check out of the product in turn, and shows that
// the simulation then fails. It changes no file: the compiler reads an overlay.
//
// Run it from the root of the repository, with the names of some mutants or with none.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
)

func main() {
	histories := flag.Int("histories", 1000, "how many histories a mutant must get through to survive")
	flag.Parse()
	if err := run(flag.Args(), *histories); err != nil {
		fmt.Fprintln(os.Stderr, "mutants:", err)
		os.Exit(1)
	}
}

func run(names []string, histories int) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "mutants")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	original, err := build(ctx, dir, "original", nil)
	if err != nil {
		return err
	}
	var alive []string
	for _, m := range chosen {
		found, err := hunt(ctx, dir, m, original, histories)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			fmt.Printf("%-18s ERROR     %v\n", m.name, err)
		case found == nil:
			fmt.Printf("%-18s SURVIVED  %d histories without the check that %s\n", m.name, histories, m.check)
		default:
			fmt.Printf("%-18s caught    FOCUS=%q FIRST_SEED=%d: %.120s\n", m.name, m.focus, found.seed, found.text)
			continue
		}
		alive = append(alive, m.name)
	}
	fmt.Printf("%d mutants, %d caught\n", len(chosen), len(chosen)-len(alive))
	if len(alive) > 0 {
		return fmt.Errorf("the simulation did not catch %v", alive)
	}
	return nil
}

// choose returns the mutants of some names, or all, if each still fits the source.
func choose(names []string) ([]mutant, error) {
	var errs []error
	for _, name := range names {
		if !slices.ContainsFunc(mutants, func(m mutant) bool { return m.name == name }) {
			errs = append(errs, fmt.Errorf("no mutant is named %q: see hack/mutants/table.go", name))
		}
	}
	chosen := slices.DeleteFunc(slices.Clone(mutants), func(m mutant) bool { return len(names) > 0 && !slices.Contains(names, m.name) })
	for _, m := range chosen {
		_, err := m.sources(os.DirFS("."))
		errs = append(errs, err)
	}
	return chosen, errors.Join(errs...)
}

// hunt returns the first violation that is a mutant's doing, or nil.
func hunt(ctx context.Context, dir string, m mutant, original simulation, histories int) (*violation, error) {
	sources, err := m.sources(os.DirFS("."))
	if err != nil {
		return nil, err
	}
	mutated, err := build(ctx, dir, "mutant", sources)
	if err != nil {
		return nil, err
	}
	found, err := mutated.run(ctx, m.focus, 1, histories)
	if found == nil {
		return nil, err
	}
	if also, err := original.run(ctx, m.focus, found.seed, 1); also != nil || err != nil {
		return nil, errors.Join(fmt.Errorf("seed %d fails with the check in place too, so it proves nothing", found.seed), err)
	}
	return found, nil
}
