package route53sim

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

const defaultCheckQuota = 200 // the Developer Guide's "Quotas" page

// HealthCheck describes a health check.
type HealthCheck struct {
	ID, CallerReference string
	// Actor made the check, in Account. Both are "" for one from [Sim.AddHealthCheck].
	Actor, Account string
	// Config has AWS's defaults filled in.
	Config types.HealthCheckConfig
	Tags   map[string]string

	// Healthy is what DNS answers go by.
	Healthy bool

	Created time.Time
	// Deleted is zero while the check exists. InUse holds the sets that named it when it was deleted.
	Deleted time.Time
	InUse   []RecordSet
}

// check is a health check that exists, or once did.
type check struct {
	HealthCheck
	declared bool // by AddHealthCheck: every account sees it, and nothing probes it
	// born and died are values of Sim.checkVersion. died is 0 while the check exists.
	born, died int

	failing bool   // the verdict on its endpoint
	dissent int32  // how many rounds in a row have found otherwise
	report  string // what the last round found
}

func (c *check) exists() bool { return c != nil && c.died == 0 }

func (c *check) in(account string) bool { return c.declared || c.Account == account }

func (c *check) describe() HealthCheck {
	d := c.HealthCheck
	d.Config, d.Tags, d.InUse = *cloneConfig(&c.Config), maps.Clone(c.Tags), nil
	d.Healthy = c.healthy()
	for i := range c.InUse {
		d.InUse = append(d.InUse, clone(&c.InUse[i]))
	}
	return d
}

func (c *check) forSDK() *types.HealthCheck {
	return &types.HealthCheck{Id: new(c.ID), CallerReference: new(c.CallerReference), HealthCheckConfig: cloneConfig(&c.Config), HealthCheckVersion: new(int64(1))}
}

// addCheck stores a new check. The caller holds the lock.
func (s *Sim) addCheck(c *check) {
	s.checkVersion++
	c.born, c.Created, c.Tags = s.checkVersion, time.Now(), map[string]string{}
	s.checks[c.ID] = c
}

// removeCheck deletes a check, whatever names it (presslabs/zinc#236). The caller holds the lock.
func (s *Sim) removeCheck(c *check) {
	s.checkVersion++
	c.died, c.Deleted = s.checkVersion, time.Now()
	for _, id := range slices.Sorted(maps.Keys(s.zones)) {
		s.zones[id].now().tree.Ascend(func(e entry) bool {
			if aws.ToString(e.set.HealthCheckId) == c.ID {
				c.InUse = append(c.InUse, clone(e.set))
			}
			return true
		})
	}
}

// checksWhere returns the checks, deleted or not, that pass keep, oldest first. The caller holds the lock.
func (s *Sim) checksWhere(keep func(*check) bool) (checks []*check) {
	for _, c := range s.checks {
		if keep(c) {
			checks = append(checks, c)
		}
	}
	slices.SortFunc(checks, func(a, b *check) int { return cmp.Compare(a.born, b.born) })
	return checks
}

// HealthChecks returns the checks of every account, oldest first.
func (s *Sim) HealthChecks() []HealthCheck { return s.describeChecks(true) }

// DeletedHealthChecks returns the checks that no longer exist, oldest first.
func (s *Sim) DeletedHealthChecks() []HealthCheck { return s.describeChecks(false) }

func (s *Sim) describeChecks(existing bool) (checks []HealthCheck) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.checksWhere(func(c *check) bool { return c.exists() == existing }) {
		checks = append(checks, c.describe())
	}
	return checks
}

// HealthCheckQuota sets how many checks each account may hold, in place of AWS's 200.
func (s *Sim) HealthCheckQuota(checks int) { s.locked(func() { s.checkQuota = checks }) }

// AddHealthCheck makes health check ids known. A set that names another is rejected.
// Such a check is listed in every account, as a calculated one whose caller reference is its id.
func (s *Sim) AddHealthCheck(ids ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		if !s.checks[id].exists() {
			config := withDefaults(&types.HealthCheckConfig{Type: types.HealthCheckTypeCalculated, HealthThreshold: new(int32(0))})
			s.addCheck(&check{declared: true, HealthCheck: HealthCheck{ID: id, CallerReference: id, Config: *config}})
		}
	}
}

// RemoveHealthCheck deletes health checks. As at AWS, the sets that name them stay. Such a set
// can be deleted, but not written again; see [Readings.DeletedCheckAccepted] for other readings.
func (s *Sim) RemoveHealthCheck(ids ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		if c := s.checks[id]; c.exists() {
			s.removeCheck(c)
		}
	}
}
