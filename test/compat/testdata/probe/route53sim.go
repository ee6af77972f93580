package main

import "github.com/alecthomas/kong"

func init() { probeCommands(kong.Must(&flags{}, kong.Name("route53sim")).Model.Node).printAndExit() }
