package health

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// mostEqual bounds the checks of one URL that a process which is killed again and again can leave behind.
const mostEqual = 3

// Why a need is not met, where no call has failed.
var (
	// ErrLimit means that the check is one too many.
	ErrLimit = errors.New("--health-check-annotation-limit is reached")
	// ErrDryRun means that the check would be made.
	ErrDryRun  = errors.New("it would be made, but for --dry-run")
	errPending = errors.New("it is still being made")
)

// choice says which check stands for each URL in an account.
type choice struct {
	// picks has the id for each URL that is needed or in use, and granted the needed URLs among them.
	picks   map[URL]string
	granted map[URL]bool
	toMake  []URL
	lacks   map[URL]error
}

// choose derives an account's choice from its checks and the demand. Replicas that know the same choose the same.
func (k *Keeper) choose(a *account) {
	equal, spent := map[URL][]check{}, 0
	for _, c := range slices.SortedFunc(maps.Values(a.ours),
		func(x, y check) int { return cmp.Or(y.made.Compare(x.made), cmp.Compare(x.ID, y.ID)) }) {
		named := k.demand.Named[c.ID] != nil
		if !c.edited && !a.condemned[c.ID] && (c.inScope || named || a.picks[c.URL] == c.ID) {
			equal[c.URL] = append(equal[c.URL], c)
		}
		if !k.isCluster(c.URL) && (c.inScope || named) {
			spent++
		}
	}
	held := a.granted
	a.choice = choice{picks: map[URL]string{}, granted: map[URL]bool{}, lacks: map[URL]error{}}
	for url, checks := range equal {
		if i := slices.IndexFunc(checks, func(c check) bool { return k.demand.Named[c.ID] != nil }); i >= 0 {
			a.picks[url] = checks[i].ID
		}
	}
	room := k.opts.Limit
	for _, url := range k.needed(a, equal) {
		checks, counts := equal[url], !k.isCluster(url)
		full, failure := counts && spent >= k.opts.Limit, cmp.Or(a.refused[url].err, a.blocked.err)
		switch {
		case counts && room == 0 || len(checks) == 0 && full:
			a.lacks[url] = fmt.Errorf("%w: it allows %d, and a check counts until %s after its last use",
				ErrLimit, k.opts.Limit, k.grace())
			continue
		case a.picks[url] != "":
		case len(checks) > 0 && (held[url] || full || failure != nil ||
			!k.isBetterReplaced(checks, Need{a.client, url})):
			a.picks[url] = checks[0].ID
		case a.listedAt.IsZero():
			a.lacks[url] = cmp.Or(a.listing.err, errPending)
			continue
		case k.opts.Pretend:
			a.picks[url] = pretendedID(url)
		case k.opts.DryRun:
			a.lacks[url] = ErrDryRun
		default:
			a.toMake, a.lacks[url] = append(a.toMake, url), cmp.Or(a.listing.err, failure, errPending)
		}
		a.granted[url] = a.picks[url] != ""
		if counts {
			room--
			if !a.granted[url] {
				spent++
			}
		}
	}
	maps.DeleteFunc(a.refused, func(url URL, _ failure) bool {
		_, needed := k.demand.Needs[Need{a.client, url}]
		return !needed
	})
	k.noteUse(a)
}

const pretended = "new-"

func pretendedID(url URL) string {
	return fmt.Sprintf("%s%.4x", pretended, sha256.Sum256([]byte(url.String())))
}

// Pretended returns the URL of each check that does not exist, by its id. See [Options.Pretend].
func (t *Table) Pretended() map[string]string {
	urls := map[string]string{}
	for _, s := range t.shelves {
		for id, url := range s.urls {
			if strings.HasPrefix(id, pretended) {
				urls[id] = url.String()
			}
		}
	}
	return urls
}

// isBetterReplaced is for the checks of a URL, the newest first, that no set names. Another
// replica may be about to delete an old one, and Route 53 would let it, so we make a new one.
func (k *Keeper) isBetterReplaced(checks []check, need Need) bool {
	return time.Since(checks[0].made) >= k.opts.Interval && len(checks) < mostEqual &&
		k.demand.Needs[need] && !k.opts.DryRun
}

func (k *Keeper) isCluster(url URL) bool {
	return k.opts.ClusterURL != nil && url == *k.opts.ClusterURL
}

// needed returns an account's needs in the order of their right to a check: the cluster's, those
// that have one by its age, and then the rest, with any that Route 53 has refused last.
func (k *Keeper) needed(a *account, equal map[URL][]check) (urls []URL) {
	for need := range k.demand.Needs {
		if need.Client == a.client {
			urls = append(urls, need.URL)
		}
	}
	rank := func(url URL) int64 {
		const never = 1 << 62
		switch checks := equal[url]; {
		case k.isCluster(url):
			return -1
		case len(checks) > 0:
			return checks[len(checks)-1].made.Unix()
		case a.refused[url].err != nil:
			return never + 1
		}
		return never
	}
	slices.SortFunc(urls, func(x, y URL) int {
		return cmp.Or(cmp.Compare(rank(x), rank(y)), cmp.Compare(x.Host, y.Host),
			cmp.Compare(x.Path, y.Path), cmp.Compare(x.Port, y.Port), cmp.Compare(x.Scheme, y.Scheme))
	})
	return urls
}
