// Package compat checks that the working tree keeps what each release offered:
// its Go API, commands, flags, variables, routes, metrics and chart values, and
// the claims that it stored. Additions pass.
//
// Each commit in releases.txt is unpacked with git archive and built, so the
// clone needs its history. Route 53 is the simulator.
//
// The tests need the build tag compat. Run them with make compat.
package compat
