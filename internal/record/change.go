package record

// Action is what a change does to its set.
type Action string

// The three actions. CREATE fails if the set exists, and DELETE unless it
// matches exactly; UPSERT checks nothing.
const (
	Create Action = "CREATE"
	Upsert Action = "UPSERT"
	Delete Action = "DELETE"
)

// Change is one line of a batch.
type Change struct {
	Action Action `json:"action"`
	Set    Set    `json:"set"`
}

func (c Change) String() string {
	return string(c.Action) + " " + c.Set.String() + " " + c.Set.Data()
}

// Size is what changes count against the limits of a request.
type Size struct {
	Changes, Values, Bytes int
}

// MaxBatch is the most that Route 53 takes in one request (Developer Guide, "Quotas").
var MaxBatch = Size{Changes: 1000, Values: 1000, Bytes: 32000}

// SizeOf measures changes as Route 53 does: an alias is one value, and an UPSERT counts double.
func SizeOf(changes []Change) Size {
	total := Size{Changes: len(changes)}
	for _, c := range changes {
		values, bytes := len(c.Set.Values), 0
		for _, v := range c.Set.Values {
			bytes += len(v)
		}
		if c.Set.Alias != nil {
			values, bytes = 1, len(c.Set.Alias.Target)
		}
		total.Values += values * c.Cost()
		total.Bytes += bytes * c.Cost()
	}
	return total
}

// Cost is the number of tokens that the change takes from the account's change limit.
func (c Change) Cost() int {
	if c.Action == Upsert {
		return 2
	}
	return 1
}

// Plus adds two sizes.
func (s Size) Plus(o Size) Size {
	return Size{s.Changes + o.Changes, s.Values + o.Values, s.Bytes + o.Bytes}
}

// Within reports whether the size respects every limit.
func (s Size) Within(limit Size) bool {
	return s.Changes <= limit.Changes && s.Values <= limit.Values && s.Bytes <= limit.Bytes
}

// ApplyTo returns the sets of the change's name once it has landed.
func (c Change) ApplyTo(sets []Set) []Set {
	sets = Without(sets, c.Set.Key)
	if c.Action == Delete {
		return sets
	}
	return append(sets, c.Set)
}
