package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/claim"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/display"
	"github.com/externaldnsroute53webhook/external-dns-route53-webhook/internal/record"
)

// decideAll looks up each record that the request concerns in the table.
func (p planner) decideAll(q Sync) (Plan, *Outcome) {
	stored := p.Records(p.View, p.name)
	var wants []Want
	for _, w := range q.Put {
		w, refusal := w.completedFrom(stored)
		if refusal != nil {
			return Plan{}, refusal
		}
		w.Claim.Owner = p.Owner
		w.Claim.Cluster = p.Cluster
		w.Claim.AutoID = p.autoID()
		wants = append(wants, w)
	}
	q.Put = wants

	var intents []intent
	for _, key := range q.Drop {
		if _, exists := record.Find(stored, key); !exists {
			intents = append(intents, p.decideGone(key))
		}
	}
	for _, s := range stored {
		if in, concerned := p.decideUnwanted(s, q); concerned {
			intents = append(intents, in)
		}
	}
	for _, w := range q.Put {
		intents = append(intents, p.keepUndone(p.decideWanted(w, stored), stored, q))
	}
	for _, in := range intents {
		if in.Action == Refuse {
			return Plan{}, new(in.Outcome)
		}
		if refusal := p.splitsAlias(in, q); refusal != nil {
			return Plan{}, refusal
		}
	}
	plan, refusal := p.compileInSteps(intents, q)
	if refusal != nil { // so nothing is written to prepare for it
		return Plan{}, refusal
	}
	if renewal, needed := p.renewalInParent(intents, q); needed {
		return Plan{Contested: true, Next: []Request{renewal}}, nil
	}
	return plan, nil
}

// completedFrom fills in what a wanted record leaves open.
func (w Want) completedFrom(stored []record.Set) (Want, *Outcome) {
	s, exists := record.Find(stored, w.Set.Key)
	if w.Set.ID != "" && w.Set.Routing == nil {
		if !exists {
			return w, refuse(w.Set.Key, CauseInvalid, "it has a set identifier but no routing policy; add one, "+
				"such as the annotation webhook-aws-weight")
		}
		w.Set.Routing = s.Routing
	}
	asStored := w.Set
	asStored.TTL = s.TTL
	if w.AnyTTL && asStored.Same(s) {
		w.Set = asStored
	}
	return w, nil
}

func (p planner) decideWanted(w Want, stored []record.Set) intent {
	in := intent{Outcome: Outcome{Key: w.Set.Key}, want: w}
	s, exists := record.Find(stored, w.Set.Key)
	if !exists {
		in.Deciding = only(p.setsLeftFor(w.Set.Key), func(cs ClaimSet) bool { return !cs.shared || cs.untyped })
		if all(in.Claims(), p.IsOurs) {
			return p.follow(absent, noClaim, in)
		}
		return p.follow(absent, orphan, in)
	}
	in.stored, in.Ownership = &s, p.Judge(p.View, s)
	if in.State.IsOurs() {
		in.want.Claim.FormerID = in.Claim.FormerFor(w.Claim.AutoID)
	}
	in.Rewrite = w.New && (in.State != Unowned || !s.Same(w.Set))
	right := p.rightTo(p.View, s, in.Ownership, w.TakeOverFrom, p.now)
	in.confirms = in.IsTentative() && in.State.IsOurs() && w.Confirms != "" && w.Confirms == in.Claim.Revision
	if right == ours && (in.confirms || !in.Claim.Says(w.Claim) || p.MustMove(in.Ownership)) {
		right = outdated
	}
	if s.Same(w.Set) && right == pinned && in.IsRestored() {
		in = p.follow(same, outdated, in)
		in.Reason = "an object wants it as it stands, which ends the pin of an undo: " + s.Data()
		return in
	}
	if s.Same(w.Set) {
		return p.follow(same, right, in)
	}
	return p.follow(differs, right, in)
}

// decideUnwanted handles a stored record that is dropped, or in the way of a wanted one.
func (p planner) decideUnwanted(s record.Set, q Sync) (in intent, concerned bool) {
	isDropped := slices.Contains(q.Drop, s.Key)
	blocked := slices.IndexFunc(q.Put, func(w Want) bool { return w.Set.Clashes(s) })
	if q.puts(s.Key) || !isDropped && blocked < 0 {
		return in, false
	}
	in = intent{Outcome: Outcome{Key: s.Key}, stored: &s, Ownership: p.Judge(p.View, s)}
	if in.State.IsOurs() && slices.ContainsFunc(q.Approved, s.Same) {
		in.Edited = false
	}
	if q.holdFor(s.Key) != "" && p.PredatesAutoID(in.Ownership) {
		in.State = Ours
	}
	if blocked < 0 && s.Type == record.AAAA && p.NeverWanted(in.Ownership) {
		blocked = slices.IndexFunc(q.Put, func(w Want) bool {
			return w.Set.Key == s.OtherFamily() && p.retargets(w.Set)
		})
	}
	var alsoFrom []string
	if blocked >= 0 {
		if next := p.decideWanted(q.Put[blocked], p.Records(p.View, p.name)); next.Cause == CausePinned {
			in.Outcome = awaits(s.Key, next.Key)
			return in, isDropped
		}
		alsoFrom = q.Put[blocked].TakeOverFrom
	}
	right := q.rightToRemove(s, in.Ownership, p.rightTo(p.View, s, in.Ownership, alsoFrom, p.now))
	in.want = Want{Set: s, Claim: in.Claim}
	in.want.Claim.Hold = q.holdFor(s.Key)

	switch {
	case blocked >= 0 && (!isDropped || in.want.Claim.Hold != "" || right != ours || p.Policy != PolicySync):
		in = p.follow(obstacle, right, in)
		if !in.Writes() {
			key, cause := q.Put[blocked].Set.Key, CauseBlocked
			if in.Cause == CauseFight {
				cause = CauseFight
			}
			in.Outcome = Refusal(key, cause, "%s (%s) stands in the way%s: %s",
				s.Key, s.Routing, wayAround(q.Put[blocked].Set, s), in.Reason)
		}
		return in, true
	case in.want.Claim.Hold != "":
		return p.follow(tooMany, right, in), true
	case blocked >= 0 || p.isReplaced(s, q):
		return p.follow(replaced, right, in), true
	case slices.Contains(q.Unjudged, s.Key) && in.Claim.Released.IsZero():
		return p.follow(unjudged, right, in), true
	case p.now.Before(in.Claim.Released):
		return p.followInGrace(inGrace, right, in, q), true
	case in.Claim.Released.IsZero() && p.DeleteGrace > 0:
		in.want.Claim.Released = p.now.Add(p.DeleteGrace + time.Second - 1).Truncate(time.Second)
		return p.followInGrace(leaving, right, in, q), true
	}
	switch in = p.follow(unwanted, right, in); {
	case in.Action != Delete:
	case slices.Contains(q.Moved, s.Key):
		in.Reason = movedReason
	case slices.ContainsFunc(q.Put, func(w Want) bool { return w.New && Succeeds(w.Set, s, true) }):
		in.Reason = replacedReason
	}
	return in, true
}

// wayAround says how a wanted record could exist beside another, if it could.
func wayAround(wanted, obstacle record.Set) string {
	switch {
	case wanted.Type == record.CNAME && !obstacle.IsAddress():
		return ", unless our target is an IP address or an alias, since a CNAME must be alone"
	case wanted.Type == obstacle.Type && obstacle.ID != "":
		return ", unless ours gets a set-identifier and the same kind of routing"
	}
	return ""
}

// isReplaced reports whether a dropped record makes way for one that is written or taken. A
// record that stays as it is replaces nothing, though it is asked for on another zone's account.
func (p planner) isReplaced(s record.Set, q Sync) bool {
	succeeds := func(w Want) bool {
		return w.Set.SharesTTL(s) && w.Set.TTL != s.TTL || Sync{Put: []Want{w}}.Replaces(s.Key)
	}
	return slices.ContainsFunc(only(q.Put, succeeds), func(w Want) bool {
		in := p.decideWanted(w, p.Records(p.View, p.name))
		w.New = w.New && !in.State.IsOurs() // the controller may have been shown a stale view
		return succeeds(w) && (in.effect == written || in.Writes() && !in.State.IsOurs())
	})
}

// followInGrace is [planner.follow] for a record that stays until its grace period ends.
func (p planner) followInGrace(s situation, r right, in intent, q Sync) intent {
	if !in.stored.Routing.Is(record.Weighted) {
		return p.follow(s, r, in)
	}
	has, needs := in.stored.Routing.Weight, p.weightInGrace(*in.stored, in.Claim, q)
	if has != needs {
		s = misweighted
		in.want.Set = p.reweighted(*in.stored, needs)
		in.want.Claim.FormerWeight = has
	}
	return p.follow(s, r, in)
}

func (p planner) decideGone(key record.Key) intent {
	in := intent{Outcome: Outcome{Key: key}}
	in.Deciding = only(p.setsLeftFor(key), func(cs ClaimSet) bool {
		return all(cs.Claims, p.IsOurs) && len(p.covered(p.View, cs.Key, p.name)) == 0
	})
	heirs, free := p.heirsOf(key)
	if len(in.Deciding) == 0 || !free {
		return p.follow(gone, noClaim, in)
	}
	in.Outranked = heirs
	return p.follow(gone, orphan, in)
}

// follow completes an intent from its row, as far as the policy allows.
func (p planner) follow(s situation, r right, in intent) intent {
	row := lookUp(s, r)
	switch {
	case p.Policy != PolicySync && (row.effect == removed || s&(dropped|gone) != 0):
		in.Outcome = forbidden(in.Key, p.Policy, "deletes")
	case p.Policy == PolicyCreateOnly && row.effect == written && in.stored != nil:
		in.Outcome = forbidden(in.Key, p.Policy, "changing a record")
	case row.action == Refuse:
		in.Outcome = p.Explain(p.View, *in.stored, in.Ownership)
	default:
		in.Action, in.Cause, in.effect, in.Reason = row.action, row.cause, row.effect, in.fillIn(row.reason)
		if r == named {
			in.From = only(in.Claims(), func(c claim.Claim) bool { return !p.IsOurs(c) })[0].FullOwner()
		}
	}
	return in
}

func forbidden(key record.Key, policy, what string) Outcome {
	return Outcome{Key: key, Action: Defer, Cause: CausePolicy, Reason: "--policy=" + policy + " forbids " + what}
}

func (in intent) fillIn(reason string) string {
	var out strings.Builder
	for part := range strings.SplitSeq(reason, "{") {
		field, rest, _ := strings.Cut(part, "}")
		switch field {
		case "wanted":
			field = in.want.Set.Data()
		case "stored":
			field = in.stored.Data()
		case "owner":
			field = in.Owners()
		case "from":
			field = "--from=" + display.Quote(in.Owners())
		case "name":
			field = display.Literal(in.Name)
		case "hold":
			field = in.want.Claim.Hold
		case "pin":
			field = in.PinnedReason(in.Key)
		case "until":
			field = in.want.Claim.Released.UTC().Format(time.RFC3339)
		}
		out.WriteString(field + rest)
	}
	return out.String()
}

// splitsAlias refuses to move or delete one half of an alias if the other half
// should go along and cannot. The controller never asks for a half that is not ours.
func (p planner) splitsAlias(in intent, q Sync) *Outcome {
	if in.stored == nil || in.effect == untouched {
		return nil
	}
	half, ok := otherHalf(p.View, *in.stored)
	if !ok {
		return nil
	}
	st := p.Judge(p.View, half)
	r := q.rightToRemove(half, st, p.rightTo(p.View, half, st, nil, p.now))
	if r == pinned || r&(protected|onHold) != 0 && !q.puts(half.Key) {
		return new(goesWith(in.Key, p.Explain(p.View, half, st)))
	}
	if q.puts(half.Key) {
		return nil
	}
	partlyOurs := st.State == Conflict && slices.ContainsFunc(st.Claims(), p.IsOurs)
	if partlyOurs && in.Action != TakeOver && in.Action != Adopt || in.want.Paired && !st.State.IsOurs() {
		return new(goesWith(in.Key, p.Explain(p.View, half, st)))
	}
	return nil
}
