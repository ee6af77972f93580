package route53sim

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/route53/types"
)

const (
	cloudFrontZone      = "Z2FDTNDATAQYW2"
	cloudFrontChinaZone = "Z3RFFRIM2A3IF5"

	outsideTargetZone = "the alias target name does not lie within the target zone"
	targetNotFound    = "that target was not found"
)

// serviceZones holds the ids of AWS's own hosted zones by domain, and serviceZoneIDs those ids.
var serviceZones, serviceZoneIDs = listServiceZones()

// listServiceZones has its regional ids from aws-cdk's region-info.
func listServiceZones() (byDomain map[string]string, ids map[string]bool) {
	byDomain = map[string]string{
		"cloudfront.net.": cloudFrontZone, "cloudfront.cn.": cloudFrontChinaZone, "awsglobalaccelerator.com.": "Z2BJ6XQ5FK7U4H",
	}
	for _, z := range []struct{ region, s3, beanstalk string }{
		{"ap-northeast-1", "Z2M4EHUR26P7ZW", "Z1R25G3KIG2GBW"},
		{"ap-northeast-2", "Z3W03O7B5YMIYP", "Z3JE5OI70TWKCP"},
		{"ap-south-1", "Z11RGJOFQNVJUP", "Z18NTBI3Y7N9TZ"},
		{"ap-southeast-1", "Z3O0J2DXBE1FTB", "Z16FZ9L249IFLT"},
		{"ap-southeast-2", "Z1WCIGYICN2BYD", "Z2PCDNR3VC2G1N"},
		{"ca-central-1", "Z1QDHH18159H29", "ZJFCZL7SSZB5I"},
		{"eu-central-1", "Z21DNDUVLTQW6Q", "Z1FRNW7UH4DEZJ"},
		{"eu-north-1", "Z3BAZG2TWCNX0D", "Z23GO28BZ5AETM"},
		{"eu-west-1", "Z1BKCTXD74EZPE", "Z2NYPWQ7DFZAZH"},
		{"eu-west-2", "Z3GKZC51ZF0DB4", "Z1GKAAAUGATPF1"},
		{"sa-east-1", "Z7KQH4QJS55SO", "Z10X7K2B4QSOFV"},
		{"us-east-1", "Z3AQBSTGFYJSTF", "Z117KPS5GTRQ2G"},
		{"us-east-2", "Z2O1EMRO9K5GLX", "Z14LCN19Q5QHIC"},
		{"us-west-1", "Z2F56UZL2M1ACD", "Z1LQECGX5PH1X"},
		{"us-west-2", "Z3BJ6K6RIION7M", "Z38NKT9BP95V3O"},
	} {
		byDomain["s3-website-"+z.region+".amazonaws.com."] = z.s3
		byDomain["s3-website."+z.region+".amazonaws.com."] = z.s3
		byDomain[z.region+".elasticbeanstalk.com."] = z.beanstalk
	}
	ids = map[string]bool{}
	for _, id := range byDomain {
		ids[id] = true
	}
	return byDomain, ids
}

// serviceZoneOf returns the id of the service zone that a canonical name lies in, or "".
func serviceZoneOf(name string) string {
	for ; name != ""; _, name, _ = strings.Cut(name, ".") {
		if id, ok := serviceZones[name]; ok {
			return id
		}
	}
	return ""
}

// serviceZoneProblem demands that a service's target and its zone id go together (cdk-preflight).
func serviceZoneProblem(set *RecordSet) string {
	alias := set.AliasTarget
	if alias == nil {
		return ""
	}
	if id := serviceZoneOf(*alias.DNSName); id != *alias.HostedZoneId && (id != "" || serviceZoneIDs[*alias.HostedZoneId]) {
		return triedAlias(set, outsideTargetZone)
	}
	return ""
}

func triedAlias(set *RecordSet, but string) string {
	return fmt.Sprintf("Tried to create an alias that targets %s, type %s in zone %s, but %s",
		*set.AliasTarget.DNSName, set.Type, *set.AliasTarget.HostedZoneId, but)
}

// aliasProblem judges the target of the set that step i stores. It may add a first problem itself.
func (t *transaction) aliasProblem(i int, st step) string {
	alias := st.set.AliasTarget
	if alias == nil {
		return ""
	}
	target, zoneID := *alias.DNSName, *alias.HostedZoneId
	switch cloudFront := zoneID == cloudFrontZone || zoneID == cloudFrontChinaZone; {
	case cloudFront && alias.EvaluateTargetHealth: // the API reference; wording invented
		return triedAlias(st.set, "the target's health cannot be evaluated")
	case cloudFront && t.zone.private && !t.PrivateCloudFrontAllowed: // the API reference; wording invented
		return triedAlias(st.set, "a private hosted zone cannot route to CloudFront")
	case t.AliasTargetMustExist && t.sim.goneTargets[targetKey(target)]:
	case zoneID != t.zone.id:
		return ""
	case !within(target, t.zone.name): // aws-cdk#19643
		t.fail("%s", triedAlias(st.set, outsideTargetZone))
	case target == *st.set.Name: // dnscontrol#2107
		t.fail("%s", triedAlias(st.set, targetNotFound))
		return loop(st.set)
	case t.targetExists(i, target, st.typ):
		return ""
	}
	return triedAlias(st.set, targetNotFound)
}

// targetExists looks for the target of the alias at step i. Route 53 misses a
// target that the batch UPSERTs later on (roadworker#89).
func (t *transaction) targetExists(i int, name string, typ types.RRType) bool {
	return slices.ContainsFunc(t.next.at(t.sortKey(name)), func(e entry) bool {
		return e.typ == typ && !slices.ContainsFunc(t.bySet[e.key], func(j int) bool {
			return j > i && t.steps[j].action == types.ChangeActionUpsert
		})
	})
}
