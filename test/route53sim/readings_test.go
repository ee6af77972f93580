package route53sim

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
)

// A recorded seed must give the same first 20 readings, and the same draws after them.
func TestNewReadingsLeaveSeedsAlone(t *testing.T) {
	drawn := map[string]int{}
	for seed := range uint64(100) {
		rng, coins := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 1))
		readings := RandomReadings(rng)
		for i := range 20 {
			assert.Equal(t, coins.IntN(2) == 1, reflect.ValueOf(readings).Field(i).Bool())
		}
		assert.Equal(t, coins.Uint64(), rng.Uint64())
		for _, name := range readings.Names() {
			drawn[name]++
		}
	}
	for _, name := range OppositeReadings().Names() {
		assert.InDelta(t, 50, drawn[name], 20, name)
	}
}
