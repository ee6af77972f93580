package journal

// Check is a managed health check. It is deleted once no record names it, so an undo may have to make it again.
type Check struct {
	URL string `json:"url"`
	// Reference is its CallerReference, which says whose it is.
	Reference string `json:"reference"`
}

// DescribeChecks has later entries keep what describe knows of the health check that their old record named.
// It returns nil for one that is not managed, and must not wait. A nil journal does nothing.
func (j *Journal) DescribeChecks(describe func(id string) *Check) {
	if j != nil {
		j.describe.Store(&describe)
	}
}

func (j *Journal) addCheck(e *Entry) {
	describe := j.describe.Load()
	if describe != nil && e.Old != nil && e.Old.HealthCheck != "" &&
		(e.New == nil || e.New.HealthCheck != e.Old.HealthCheck) {
		e.OldCheck = (*describe)(e.Old.HealthCheck)
	}
}
