/*
 * Two sidecars and a person share one name: a record and the claim that covers it.
 * check.sh verifies it.
 *
 * Reads. A sidecar may see any claim and, independently, any record, whether or
 * not the zone ever held them. That includes every stale and every torn read. The
 * one assumption is that a confirming read of the record is no older than the claim.
 *
 * Writes. A batch is decided and lands in one step. A late batch is one that was
 * decided from an old read, and whatever could be read, probed or remembered earlier
 * still can be while the claim stands. So any number of late batches is included.
 * A rejected or lost batch changes nothing, and no sidecar hears the outcome.
 * A guard, the identical DELETE and CREATE of a record, checks nothing.
 *
 * Sidecars. Each batch has its own wanted value, or none, and its own settings. A
 * sidecar may recall the digest of any firm claim that it ever had, or forget it.
 *
 * Revisions. A revision is never used twice, so all that matters is whether the
 * claim that a batch read is still the stored one. That bit is `current`, and it
 * keeps the model finite however many writes a run has.
 *
 * Not modelled: several claims or sets at one name, and so obstacles; claims with
 * no digest; digests that collide; a neighbour on the in-tree provider; a person who
 * writes a claim; the operator's commands; convergence. This checks the protocol,
 * not the Go code.
 *
 * Each of these switches removes one safety:
 *   NO_SWAP              claims are overwritten and deleted without a condition
 *   NO_REVISION          a claim matches any other that has the same labels
 *   NO_ORPHAN_CREATE     the record under an orphan is UPSERTed, not CREATEd
 *   NO_ABSENCE_PROOF     an orphan is deleted on the word of a read
 *   NO_DIGEST            a firm claim is taken to be for any record
 *   NO_TENTATIVE         a heal or adoption that leaves the record alone is firm at once
 *   NO_RECORD_CONDITION  a record is replaced or deleted whatever it holds
 *   NO_FRESH_CONFIRM     any read may confirm a tentative claim
 *   NO_FIRM_UPSERT       a create is an UPSERT under a tentative claim too
 * ONLY=NAME checks that invariant or limit alone. It also keeps reads to what was
 * once stored, so that a counterexample can happen.
 */

/* A record, and a digest, is a value from 1 to VALUES. 0 is absent. */
#ifndef VALUES
#define VALUES 3
#endif
#define has(values, value) ((values >> value) & 1)
#define add(values, value) values = values | (1 << value)

mtype = { a, b };
mtype = { nothing, matching, always };
mtype = {
	create, replace, upsert, remove,	/* these write the record and the claim */
	adopt, relabel, confirm, release,	/* these write the claim; adopt includes heal */
	prune, withdraw				/* these delete the claim */
};

typedef Claim {
	mtype owner;	/* 0 if there is no claim */
	byte digest;
	bool released;
	bool tentative
}
#define set(c, o, d, r, t) c.owner = o; c.digest = d; c.released = r; c.tentative = t
#define copy(c, from) set(c, from.owner, from.digest, from.released, from.tentative)

/* The zone. */
byte record;
Claim claim;
byte since;		/* the set of what the record has been under this very claim */

byte memories[2];	/* sets of values */
#define memory memories[(sender == a -> 0 : 1)]

/* The batch, and what it is decided from. All are 0 between steps. */
mtype kind, sender, adopts;
bool takes_over, current;
byte wanted, seen_record;
Claim seen;

/* What the invariants know. No sidecar reads these. */
byte meant;	/* the wanted value that the claim was last written for */
bool earned;	/* the claim goes back to a write of the record, or became firm having stood over `meant` */
bool bound;	/* a sidecar wrote or confirmed this record, and no person has deleted its claim */
#define covered (claim.owner && (earned || record == meant))

/* The invariants. */
bool paired = true;	/* a bound record has a firm claim */
bool fenced = true;	/* a record changes only under the very claim that was read */
bool no_theft = true;	/* a record is overwritten or deleted, and an earned claim taken, only by right */
bool edit_kept = true;	/* an edited or remade record is never deleted */

/* The limits. These do not hold, because a batch that writes only a claim cannot check the record. */
bool release_fits = true;	/* a release is taken only with the record that it was for */
bool tentative_kept = true;	/* a tentative claim is treated as void only if it is */

#ifdef ONLY
Claim earlier;
byte once_stored = 1;
#endif

/* What a sidecar makes of its read. */
#ifdef NO_DIGEST
#define fits (seen.digest == seen_record || !seen.tentative)
#else
#define fits (seen.digest == seen_record)
#endif
#define unowned (!seen.owner || seen.tentative && !fits)
#define ours (!unowned && seen.owner == sender)
#define takeable (!unowned && !ours && (takes_over || seen.released && fits))
#define was_ours has(memory, seen_record)

/* A DELETE that can never match is answered from the zone itself, some time before the batch lands. */
#ifdef NO_ABSENCE_PROOF
#define proved_absent true
#else
#define proved_absent has(since, 0)
#endif

#ifdef NO_FRESH_CONFIRM
#define read_is_fresh true
#else
#define read_is_fresh has(since, seen_record)
#endif

#ifdef NO_FIRM_UPSERT
#define may_upsert true
#else
#define may_upsert (!seen.tentative)
#endif

#ifdef NO_TENTATIVE
#define starts_tentative false
#else
#define starts_tentative true
#endif

/* What Route 53 demands of a batch: CREATE needs absence, and DELETE a match. */
#if defined(NO_SWAP)
#define claim_matches (current || seen.owner)
#elif defined(NO_REVISION)
#define claim_matches (claim.owner == seen.owner && claim.digest == seen.digest && \
	claim.released == seen.released && claim.tentative == seen.tentative)
#else
#define claim_matches current
#endif

#ifdef NO_ORPHAN_CREATE
#define is_bare (!record || seen.owner)
#else
#define is_bare (!record)
#endif

#ifdef NO_RECORD_CONDITION
#define is_as_read true
#else
#define is_as_read (record == seen_record)
#endif

#define record_matches (kind == create -> is_bare : (kind == replace || kind == remove -> is_as_read : true))

inline pick(v, least) {
	v = least;
	do :: v < VALUES -> v++ :: break od
}

inline read_claim() {
	if
	:: copy(seen, claim); current = true
	:: claim.owner		/* a stale view with no claim */
#ifdef ONLY
	:: earlier.owner -> copy(seen, earlier)
#else
	:: if :: seen.owner = a :: seen.owner = b fi;
		if :: seen.released = true :: skip fi;
		if :: seen.tentative = true :: skip fi;
		pick(seen.digest, 1)
#endif
	fi
}

inline read_record() {
	pick(seen_record, 0);
#ifdef ONLY
	if :: !has(once_stored, seen_record) -> seen_record = record :: else fi
#endif
}

/* A setting is chosen only where the table asks for it. Elsewhere it grants nothing. */
inline choose_settings() {
	adopts = nothing;
	if
	:: wanted && seen_record && unowned -> if :: skip :: adopts = matching :: adopts = always fi
	:: wanted && seen_record && !unowned && !ours -> if :: skip :: takes_over = true fi
	:: else
	fi
}

/* The decision table. Where several rows apply, any may be taken. */
inline decide() {
	if
	:: wanted && !seen_record -> kind = create
	:: wanted && seen_record == wanted ->
		if
		:: ours || takeable -> kind = relabel
		:: ours && seen.tentative && read_is_fresh -> kind = confirm
		:: unowned && (was_ours || adopts != nothing) -> kind = adopt
		:: else
		fi
	:: wanted && seen_record && seen_record != wanted ->
		if
		:: ours || takeable -> kind = replace
		:: ours && fits && may_upsert -> kind = upsert
		:: unowned && (was_ours || adopts == always) -> kind = replace
		:: else
		fi
	:: !wanted && seen_record ->
		if
		:: ours && fits && !seen.released -> kind = release
		:: ours && fits -> kind = remove
		:: seen.owner == sender && unowned -> kind = withdraw
		:: else
		fi
	:: !wanted && !seen_record ->
		if
		:: (seen.owner == sender || seen.tentative) && proved_absent -> kind = prune
		:: else
		fi
	fi
}

#define writes_record (kind == create || kind == replace || kind == upsert || kind == remove)
#define may_take (takes_over || claim.released && record == meant)

/* Judges the batch against the zone as it really is. */
inline judge() {
	if
	:: record && writes_record ->
		fenced = current;
		no_theft = (covered -> claim.owner == sender || may_take : has(memory, record) || adopts == always);
		edit_kept = kind != remove || record == meant
	:: record && !writes_record && covered ->
		no_theft = !earned || claim.owner == sender || takes_over || claim.released;	/* but see release_fits */
		release_fits = !earned || claim.owner == sender || may_take;
		tentative_kept = earned || kind != withdraw && kind != adopt
	:: else
	fi
}

inline apply() {
	if
	:: kind == create || kind == replace || kind == upsert ->
		record = wanted; set(claim, sender, wanted, false, false);
		earned = true; bound = true
	:: kind == remove -> record = 0; bound = false; drop_claim()
	:: kind == adopt ->
		set(claim, sender, wanted, false, starts_tentative);
		earned = !claim.tentative && record == wanted
	:: kind == relabel -> set(claim, sender, wanted, false, seen.tentative)
	:: kind == confirm ->
		set(claim, sender, wanted, false, false);
		earned = has(since, meant); bound = record == meant
	:: kind == release -> set(claim, sender, seen_record, true, seen.tentative)
	:: kind == prune || kind == withdraw -> drop_claim()
	fi;
	if :: wanted -> meant = wanted :: else fi;
	if :: claim.owner && !claim.tentative -> add(memory, claim.digest) :: else fi;
	since = 0;
	note_record();
	paired = !bound || claim.owner && !claim.tentative
}

inline drop_claim() { set(claim, 0, 0, false, false); meant = 0; earned = false }

inline note_record() {
#ifdef ONLY
	add(once_stored, record);
#endif
	if :: claim.owner -> add(since, record) :: else -> since = 0 fi
}

/* Any one claim that is about to go may be read again later. */
inline note_claim() {
#ifdef ONLY
	if :: claim.owner -> copy(earlier, claim) :: skip fi
#else
	skip
#endif
}

inline land() {
	printf("%e sends %e, wanting %d with adopt=%e take-over=%d, having read record=%d current=%d\n",
		sender, kind, wanted, adopts, takes_over, seen_record, current);
	judge();
	apply();
	printf("it lands: record=%d owner=%e digest=%d released=%d tentative=%d\n",
		record, claim.owner, claim.digest, claim.released, claim.tentative);
#ifdef ONLY
	assert(ONLY);
#else
	assert(paired); assert(fenced); assert(no_theft); assert(edit_kept);
#endif
	paired = true; fenced = true; no_theft = true; edit_kept = true;
	release_fits = true; tentative_kept = true
}

active proctype sidecars() {
	do
	:: atomic {
		if :: sender = a :: sender = b fi;
		read_claim();
		if
		:: claim_matches ->
			read_record();
			pick(wanted, 0);
			choose_settings();
			decide();
			if :: kind && record_matches -> note_claim(); d_step { land() } :: else fi
		:: else		/* every batch rests on the claim, so none would land */
		fi;
		d_step {
			kind = 0; sender = 0; adopts = 0; takes_over = false; current = false;
			wanted = 0; seen_record = 0; set(seen, 0, 0, false, false)
		}
	}
	od
}

/* A person may write any value, also one that a sidecar wants or once wrote. */
active proctype person() {
	do
	:: atomic { pick(record, 1); note_record(); printf("a person sets the record to %d\n", record) }
	:: atomic { record -> record = 0; bound = false; note_record(); printf("a person deletes the record\n") }
	:: atomic {
		claim.owner -> note_claim(); drop_claim(); bound = false; note_record();
		printf("a person deletes the claim\n")
	}
	od
}
