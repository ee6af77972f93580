package status

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/index"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/plan"
)

// So many names that were deleted so lately are worth a notice.
const (
	manyDeleted = 10
	lately      = time.Hour
)

// DeletesSubject is that of the notice.
const DeletesSubject = "deletes"

// Deleted is the names that the sidecar has deleted lately, and that have not come back.
type Deleted struct {
	Names int
	first time.Time
	// namespace is the one that has lost the most names.
	namespace   string
	inNamespace int
	// Journalled is set if they can be undone.
	Journalled bool
}

// Deleted leaves out the records that are wanted again.
func (l *Losses) Deleted(wanted *index.Wanted) (d Deleted) {
	l.mu.Lock()
	defer l.mu.Unlock()
	namespaces := map[string]string{} // by name
	for at, went := range l.deleted {
		if time.Since(went.at) > lately || wanted.HasIn(at.Zone, at.Key) {
			continue
		}
		_, path, _ := strings.Cut(went.object, "/")
		namespace, _, _ := strings.Cut(path, "/")
		namespaces[at.Name] = max(namespaces[at.Name], namespace)
		if d.first.IsZero() || went.at.Before(d.first) {
			d.first = went.at
		}
	}
	counts := map[string]int{}
	for _, namespace := range namespaces {
		counts[namespace]++
		if n := counts[namespace]; namespace != "" && cmp.Or(n-d.inNamespace, cmp.Compare(namespace, d.namespace)) > 0 {
			d.namespace, d.inNamespace = namespace, n
		}
	}
	d.Names = len(namespaces)
	return d
}

func (d Deleted) problems() []Problem {
	if d.Names < manyDeleted {
		return nil
	}
	undo := "`webhook undo --since=" + display.TimeText(d.first) + " --action=delete "
	ofNamespace := undo + "--object=" + display.Quote("*/"+display.Clip(d.namespace)+"/*") + "`"
	fix := "run " + undo + "'*'`"
	switch {
	case !d.Journalled:
		fix = "restore their objects: there is no journal to undo from"
	case d.inNamespace == d.Names:
		fix = "run " + ofNamespace
	case d.inNamespace >= manyDeleted:
		fix += fmt.Sprintf(", or for the %d of one namespace %s", d.inNamespace, ofNamespace)
	}
	return []Problem{{Subject: DeletesSubject, Cause: plan.CauseNotice, Reason: fmt.Sprintf(
		"the records of %d names were deleted in the last hour; if that was not meant, %s", d.Names, fix)}}
}
