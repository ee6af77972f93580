// Package contract runs the cases of the preflight command, through the real SDK: each
// assumption about Route 53 that the sidecar's safety rests on. It has only ever run against the simulator.
//
// By default it runs against the simulator, under each reading of what AWS leaves
// unspecified. To run it against a scratch hosted zone of your own:
//
//	ROUTE53_CONTRACT_ZONE_ID=Z0123456789 go test -count=1 -v -run '^TestContract$' ./test/contract
//
// It then uses the SDK's usual credentials, and needs route53:ListHostedZones, and
// route53:ListResourceRecordSets and route53:ChangeResourceRecordSets on that zone.
// It writes only below a random name, preflight-<hex>.<zone>, which it prints first.
// It deletes what it wrote when it ends, also after a failure or an interrupt.
// With -v it prints which reading of each unknown it saw.
package contract
