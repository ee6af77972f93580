// Package release checks what is shipped: the archives and the chart of make
// dist, the binary of go install, and the image.
//
// Its tests have the release build tag, because they compile every dependency
// again for each platform. make check-dist and make check-release run them.
package release
