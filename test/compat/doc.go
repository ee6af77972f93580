// Package compat checks that the working tree keeps what each release offered:
// its commands, flags, variables, routes, metrics and chart values, and the claims
// that it stored. Additions pass, and so does a change that has its row in CHANGELOG.md.
//
// Each commit in releases.txt is unpacked with git archive and built, so the
// clone needs its history. Route 53 is the simulator.
//
// The tests need the build tag compat. Run them with make compat.
package compat
