package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// defaultPrefixes is in the order of v0.24.0 under --enable-legacy-annotation-prefix.
var defaultPrefixes = []string{"external-dns.kubernetes.io/", "external-dns.alpha.kubernetes.io/"}

// wireObject is all that is decoded of an object.
type wireObject struct {
	Metadata struct {
		Namespace         string            `json:"namespace"`
		Name              string            `json:"name"`
		UID               string            `json:"uid"`
		ResourceVersion   string            `json:"resourceVersion"`
		DeletionTimestamp string            `json:"deletionTimestamp"`
		Annotations       map[string]string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		offerSpec
		Endpoints []struct {
			DNSName          string   `json:"dnsName"`
			RecordType       string   `json:"recordType"`
			SetIdentifier    string   `json:"setIdentifier"`
			Targets          []string `json:"targets"`
			ProviderSpecific []struct {
				Name  string `json:"name"`
				Value string `json:"value"`
			} `json:"providerSpecific"`
		} `json:"endpoints"`
	} `json:"spec"`
	Status offerStatus `json:"status"`

	content uint64
}

// object is all that is kept of an object. It never changes once built.
type object struct {
	settings map[string]string // from annotations
	items    []item            // from spec.endpoints, by name and set identifier, then as written
	offers   []offer
	evidence
}

// item is one entry of a DNSEndpoint's spec.endpoints.
type item struct {
	name, setIdentifier, recordType string
	settings                        map[string]string
}

func compareItems(a, b item) int {
	return cmp.Or(strings.Compare(a.name, b.name), strings.Compare(a.setIdentifier, b.setIdentifier))
}

func canonicalName(name string) string {
	return strings.ToLower(strings.TrimSuffix(strings.TrimSpace(name), "."))
}

// settingsFor returns the settings of the endpoint ref, and whether the object describes it.
func (o object) settingsFor(from origin, ref Ref) (map[string]string, bool) {
	if from == annotations {
		return o.settings, true
	}
	want := item{name: canonicalName(ref.DNSName), setIdentifier: ref.SetIdentifier}
	start, _ := slices.BinarySearchFunc(o.items, want, compareItems)
	var best map[string]string
	bestRank := 0
	for _, it := range o.items[start:] {
		if compareItems(it, want) != 0 {
			break
		}
		// Of equal entries the first counts, as when the controller merges them.
		if rank := typeRank(it.recordType, strings.ToUpper(ref.RecordType)); rank > bestRank {
			best, bestRank = it.settings, rank
		}
	}
	return best, bestRank > 0
}

// typeRank says how well an entry of the written type explains an endpoint of the sent type; 0
// is not at all. The two differ under the controller's --nat64-networks, which copies AAAA to A,
// and its --default-targets, which gives an entry the type of those targets.
func typeRank(written, sent string) int {
	address := func(t string) bool { return t == "A" || t == "AAAA" || t == "CNAME" }
	switch {
	case written == sent:
		return 2
	case address(sent) && (address(written) || written == ""):
		return 1
	}
	return 0
}

// trimmer reduces what was decoded to what is kept.
type trimmer struct {
	prefixes []string                              // each ends in "/aws-"; the earlier one wins
	shared   *lru.Cache[string, map[string]string] // so that equal settings cost one map
}

func newTrimmer(prefixes []string) *trimmer {
	t := &trimmer{shared: newLRU[string, map[string]string](1024)}
	for _, prefix := range prefixes {
		prefix = strings.TrimSuffix(strings.TrimSpace(prefix), "/")
		if prefix != "" {
			t.prefixes = append(t.prefixes, prefix+"/aws-")
		}
	}
	if len(t.prefixes) == 0 {
		return newTrimmer(defaultPrefixes)
	}
	return t
}

func (t *trimmer) trim(from origin, w *wireObject) object {
	if from == annotations {
		settings := map[string]string{}
		for _, prefix := range slices.Backward(t.prefixes) {
			for key, value := range w.Metadata.Annotations {
				if name, ok := strings.CutPrefix(key, prefix); ok {
					settings["aws/"+name] = value
				}
			}
		}
		return object{settings: t.share(settings), offers: []offer{t.annotatedOffer(w)}}
	}
	// The controller's crd source does not read a DNSEndpoint's annotations.
	items := make([]item, 0, len(w.Spec.Endpoints))
	for _, e := range w.Spec.Endpoints {
		settings := map[string]string{}
		for _, p := range slices.Backward(e.ProviderSpecific) { // the in-tree provider reads the first
			if strings.HasPrefix(p.Name, "aws/") {
				settings[p.Name] = p.Value
			}
		}
		items = append(items, item{
			canonicalName(e.DNSName), e.SetIdentifier, strings.ToUpper(e.RecordType), t.share(settings),
		})
	}
	slices.SortStableFunc(items, compareItems)
	return object{items: items, offers: entryOffers(w)}
}

func (t *trimmer) share(settings map[string]string) map[string]string {
	if len(settings) == 0 {
		return nil
	}
	key := fmt.Sprintf("%q", settings) // fmt sorts the keys
	if known, ok := t.shared.Get(key); ok {
		return known
	}
	t.shared.Add(key, settings)
	return settings
}

func newLRU[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // fails only for a size below 1
	return cache
}

// revision is an object on its way through a reflector.
type revision struct {
	key             objectKey
	resourceVersion string
	object          object
}

func (r *revision) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

func (r *revision) DeepCopyObject() runtime.Object {
	clone := *r
	return &clone
}

func (r *revision) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: r.key.namespace, Name: r.key.name, ResourceVersion: r.resourceVersion}
}
