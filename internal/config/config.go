// Package config declares the flags and checks them. A flag that external-dns
// also has keeps its name, and every flag has an EXTERNAL_DNS_* variable.
package config

import "time"

// Serve has the flags of the sidecar.
type Serve struct {
	Identity `group:"Ownership"`
	Naming   `group:"Ownership"`
	Sharing  `group:"Several clusters"`
	Deletes  `group:"Deletes and history"`
	Zones    `group:"Zones"`
	AWS      `group:"AWS"`
	Records  `group:"Records"`
	Kube     `group:"Kubernetes"`
	Server   `group:"Server"`
	Logging  `group:"Server"`
}

// Identity says who this sidecar is, and what it may do.
type Identity struct {
	TXTOwnerID string `name:"txt-owner-id" placeholder:"OWNER" help:"The controller's --txt-owner-id. Required with the txt registry, unless it is inherited."`
	Registry   string `default:"txt" choices:"txt,noop,dynamodb,crd,aws-sd" help:"The controller's --registry. With any but txt the sidecar is a plain provider."`
	Policy     string `default:"sync" choices:"sync,upsert-only,create-only" help:"What may change: sync, upsert-only (no deletes) or create-only (an existing record never changes)."`
	Adopt      string `default:"never" choices:"never,matching,always" help:"Claim a wanted record that nobody owns: never, matching (if it equals what is wanted) or always (and overwrite it)."`
	DryRun     bool   `negatable:"" help:"Log each change instead of making it. The controller's --dry-run turns it on too."`
}

// Naming says how claims are named and encrypted.
type Naming struct {
	TXTPrefix              string `name:"txt-prefix" placeholder:"TEXT" help:"The controller's --txt-prefix. May hold %{record_type}."`
	TXTSuffix              string `name:"txt-suffix" placeholder:"TEXT" help:"The controller's --txt-suffix. May hold %{record_type}."`
	TXTWildcardReplacement string `name:"txt-wildcard-replacement" placeholder:"TEXT" help:"The controller's --txt-wildcard-replacement."`
	TXTEncryptEnabled      bool   `negatable:"" name:"txt-encrypt-enabled" help:"Encrypt the claims that are written."`
	TXTEncryptAESKey       string `name:"txt-encrypt-aes-key" secret:"" placeholder:"KEY" help:"The key of encrypted claims: 32 bytes, plain or in base64."`

	AlsoTXTPrefix []string `name:"also-txt-prefix" sep:"none" empty:"" placeholder:"TEXT" help:"Claims under this prefix count too: a neighbour's, or our former one. For no prefix, leave it empty or write two double quotes."`
	AlsoTXTSuffix []string `name:"also-txt-suffix" placeholder:"TEXT" help:"Claims under this suffix count too."`
	AlsoTXTAESKey []string `name:"also-txt-aes-key" sep:"none" secret:"" placeholder:"KEY" help:"Claims that are encrypted with this key count too."`
}

// Sharing has the flags for zones that several clusters write to.
type Sharing struct {
	ClusterID           string        `name:"cluster-id" placeholder:"ID" help:"Tells this cluster from others with the same owner id. Outside Kubernetes, required if the owner id is default."`
	TakeOverFrom        []string      `placeholder:"OWNER" help:"Take wanted names from this owner, or from one OWNER/CLUSTER."`
	MigrateFromTXTOwner string        `name:"migrate-from-txt-owner" placeholder:"OWNER" help:"The same as --take-over-from."`
	TakeOverAnnotation  []string      `default:"off" placeholder:"off|all|NAMESPACE" help:"Where the annotation webhook-take-over-from counts: nowhere (off), in all namespaces, or in those named."`
	DeleteGrace         time.Duration `default:"0s" help:"Keep a deleted record this long, released for any sidecar that wants it."`
	ClusterWeight       string        `placeholder:"0-255" help:"Make every A, AAAA and CNAME with no routing of its own a weighted member, with this weight."`

	ClusterHealthCheck         string `placeholder:"URL" help:"Make a Route 53 health check of this http, https or tcp URL, and attach it to every routed record that has none. AWS bills for it."`
	HealthCheckAnnotationLimit int    `default:"0" help:"The most health checks that the annotation webhook-health-check may make in an account. With 0 it is ignored."`
}

// Deletes has the flags of the deletion guard and the journal.
type Deletes struct {
	DeletionGuardNames   int           `default:"20" help:"Hold deletes that take more than this many of our names, and also more than the percentage."`
	DeletionGuardPercent int           `default:"50" help:"The percentage of our names above which deletes are held. With 100 no new hold begins."`
	DeletionGuardWindow  time.Duration `default:"1h" help:"Also apply both thresholds to the names that went or were held within this time, less those that came. 0 turns that off."`
	DeletionGuardBy      []string      `default:"zone,namespace" placeholder:"zone,namespace|none" help:"Also apply the thresholds to each zone or namespace alone."`
	ApproveDeletes       []string      `placeholder:"ID" help:"Make the deletes of the hold with this id. An id that is left here approves nothing later."`
	Journal              string        `placeholder:"PLACE" help:"Keep every change, for the history and undo commands, in configmap:NAMESPACE/NAME or file:PATH."`
}

// Zones chooses the hosted zones and names that are managed.
type Zones struct {
	DomainFilter         []string `placeholder:"DOMAIN" help:"Manage only this domain and the names below it."`
	ExcludeDomains       []string `placeholder:"DOMAIN" help:"Leave this domain and the names below it alone."`
	RegexDomainFilter    string   `placeholder:"REGEX" help:"Manage only the zones and names that match. Overrides the two domain lists."`
	RegexDomainExclusion string   `placeholder:"REGEX" help:"Leave the zones and names that match alone. Overrides the two domain lists."`
	ZoneIDFilter         []string `name:"zone-id-filter" placeholder:"ID" help:"Manage only the zone with this id."`
	AWSZoneType          string   `name:"aws-zone-type" choices:"public,private" placeholder:"TYPE" help:"Manage only public or only private zones."`
	AWSZoneTags          []string `name:"aws-zone-tags" sep:"none" placeholder:"KEY[=VALUE]" help:"Manage only zones with this tag."`
	AWSZoneMatchParent   bool     `negatable:"" name:"aws-zone-match-parent" help:"Also use the zones above a --domain-filter."`
}

// AWS says how Route 53 is reached.
type AWS struct {
	AWSProfile               []string      `name:"aws-profile" placeholder:"NAME" help:"Use the zones of this shared-config profile."`
	AWSAssumeRole            string        `name:"aws-assume-role" placeholder:"ARN" help:"Assume this IAM role."`
	AWSAssumeRoleExternalID  string        `name:"aws-assume-role-external-id" secret:"" placeholder:"ID" help:"The external id to give when assuming a role."`
	AWSZoneRole              []string      `name:"aws-zone-role" sep:"none" placeholder:"ZONE=ARN" help:"Reach one zone, given by id or name, through this IAM role."`
	AWSAPIRetries            int           `name:"aws-api-retries" default:"3" help:"Attempts at a read that fails. A write is resent only after throttling."`
	AWSRequestsPerSecond     float64       `name:"aws-requests-per-second" default:"10" help:"The request rate to keep to in each account. The burst is 5 seconds' worth."`
	AWSChangesPerSecond      float64       `name:"aws-changes-per-second" default:"100" help:"The change rate to keep to in each account. The burst is 1,500."`
	AWSBatchChangeSize       int           `name:"aws-batch-change-size" default:"1000" help:"The most changes in a batch. The changes to one name are never split."`
	AWSBatchChangeSizeBytes  int           `name:"aws-batch-change-size-bytes" default:"32000" help:"The most value characters in a batch."`
	AWSBatchChangeSizeValues int           `name:"aws-batch-change-size-values" default:"1000" help:"The most values in a batch."`
	AWSBatchChangeInterval   time.Duration `name:"aws-batch-change-interval" default:"0s" help:"An extra pause between the batches of a zone."`
	AWSZonesCacheDuration    time.Duration `name:"aws-zones-cache-duration" default:"0s" help:"List the zones at most this often. Outside edits are then noticed later."`
}

// Records says how records are written and cached.
type Records struct {
	ManagedRecordTypes []string `placeholder:"TYPE" help:"The controller's --managed-record-types. Where the controller's flags cannot be read, the default is every type."`
	ExcludeRecordTypes []string `placeholder:"TYPE" help:"The controller's --exclude-record-types. It outranks --managed-record-types."`

	AWSEvaluateTargetHealth bool          `name:"aws-evaluate-target-health" default:"true" negatable:"" help:"Let aliases follow the health of their target."`
	AWSPreferCNAME          bool          `negatable:"" name:"aws-prefer-cname" help:"Write a CNAME, not an alias, unless the endpoint asks for an alias."`
	AWSAliasZone            []string      `name:"aws-alias-zone" placeholder:"SUFFIX=ID" help:"The hosted zone id of alias targets that end in this suffix. Extends the built-in table."`
	ZoneRescanInterval      time.Duration `default:"10m" help:"Scan each zone in full at least this often."`
	InvalidateOnForeign     string        `default:"name" choices:"name,zone" help:"What a foreign claim takes out of the cache: the name (if we want or hold it) or the whole zone."`
}

// Kube says what is read from Kubernetes, and written to it.
type Kube struct {
	ControllerPod       string        `placeholder:"NAMESPACE/NAME" help:"Take the flags that are not given from the controller in this pod, or with off from none. By default, the sidecar's own pod."`
	Kubeconfig          string        `placeholder:"FILE" help:"Reach Kubernetes through this file instead of the pod's service account."`
	Namespace           []string      `placeholder:"NAME" help:"Read objects only in this namespace."`
	AnnotationPrefix    []string      `placeholder:"PREFIX" help:"The controller's --annotation-prefix. By default, both that external-dns has used."`
	CRDSourceAPIVersion string        `name:"crd-source-apiversion" default:"externaldns.k8s.io/v1alpha1" help:"The API group and version of DNSEndpoints."`
	CRDSourceKind       string        `name:"crd-source-kind" default:"DNSEndpoint" help:"The kind of DNSEndpoints."`
	KubeEvents          bool          `default:"true" negatable:"" help:"Report problems as events on the object concerned, where RBAC allows it."`
	EventsEmit          []string      `placeholder:"REASON" help:"The controller's --events-emit. With RecordReady, the sidecar announces the records that the controller loses sight of, such as aliases."`
	Interval            time.Duration `placeholder:"D" help:"The controller's --interval. After three of these without a sync, that is a problem. Where it is not known, that takes 15 minutes."`
	Chart               bool          `help:"Spell fixes as values of our chart, which sets this."`
	PublishStatus       string        `placeholder:"PLACE" help:"Keep the status in configmap:NAMESPACE/NAME, where kubectl get shows it."`
}

// Server has the listeners and their limits.
type Server struct {
	ListenAddress   string        `default:"127.0.0.1:8888" help:"Serves the webhook protocol and /debug, without authentication: keep it on loopback."`
	HealthAddress   string        `default:":8080" help:"Serves /healthz, /readyz and /metrics."`
	RequestDeadline time.Duration `default:"10s" help:"Answer the controller within this time. Keep it below the controller's timeout of 15s."`
	MaxBodySize     int64         `default:"33554432" help:"The most bytes in the list of records, or of wanted endpoints. An apply may be larger."`
}

// Logging says what is logged, and how.
type Logging struct {
	LogLevel  string `default:"info" choices:"debug,info,warn,warning,error,fatal,panic" help:"The least severe level to log: debug, info, warning or error."`
	LogFormat string `default:"text" choices:"text,json" help:"The format of log lines: text or json."`
}
