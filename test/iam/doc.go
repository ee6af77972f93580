// Package iam reads the policies out of docs/iam.md, has the simulator enforce
// them, and runs each documented workflow under them with the real binary.
package iam
