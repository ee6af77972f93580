package main

// gcPercent trades time for memory: the heap is mostly a cache that lives for ever, and an idle sync makes little garbage.
const gcPercent = 15
