/*
 * Two sidecars compete for one name: a record and the claim that covers it.
 * check.sh verifies it.
 *
 * Reads. A sidecar may see any claim and, independently, any record, whether or
 * not the zone ever held them. That includes every stale and every torn read.
 *
 * Writes. A batch waits in one of SLOTS slots for as long as it likes, and then
 * lands or is lost. No sidecar hears the outcome or remembers anything, so lost
 * replies and restarts are included. A sidecar may want the name or not at any step.
 *
 * Revisions. A revision is never used twice, so all that matters is whether the
 * claim that a batch read is still the stored one. That bit is `current`, and it
 * keeps the model finite however many writes a run has.
 *
 * Not modelled: adoption and healing, which cannot be fenced; several claims or
 * sets at one name; a neighbour on the in-tree provider; hand edits of a claim;
 * convergence. This checks the protocol, not the Go code.
 *
 * Each of these switches removes one safety:
 *   NO_SWAP           claims are overwritten and deleted without a condition
 *   NO_REVISION       a claim matches any other that has the same labels
 *   NO_ORPHAN_CREATE  the record under an orphan is UPSERTed, not CREATEd
 *   NO_ABSENCE_PROOF  an orphan is deleted on the word of a read
 * ONLY=paired, ONLY=fenced or ONLY=no_theft checks that invariant alone. It also
 * limits stale claims to those once stored, so that a counterexample can happen.
 */

#ifndef SLOTS
#define SLOTS 3
#endif

/* A claim is known by its owner and a record by its author; 0 is absent. */
mtype = { a, b, hand };
mtype = { create, claim_orphan, upsert, release, remove, remove_orphan };

mtype record, owner;
bool released;
bool takes_over[2];
#define takes_over_for(s) takes_over[(s == a -> 0 : 1)]

typedef Batch {
	mtype kind;		/* 0 in a free slot */
	mtype sender;
	mtype seen_owner;	/* the claim as it was read */
	bool seen_released;
	bool current;		/* that very claim is still stored */
	mtype seen_record	/* for remove only */
}
Batch slot[SLOTS];
#define B slot[i]

/* The condition that a batch's DELETE of the claim puts on the zone. */
#if defined(NO_SWAP)
#define claim_matches true
#elif defined(NO_REVISION)
#define claim_matches (owner == B.seen_owner && released == B.seen_released)
#else
#define claim_matches B.current
#endif

#ifdef NO_ORPHAN_CREATE
#define orphan_is_bare true
#else
#define orphan_is_bare (!record)
#endif

/* A DELETE that can never match is answered from the zone itself, not from a view. */
#ifdef NO_ABSENCE_PROOF
#define proved_absent true
#else
#define proved_absent (!record)
#endif

/* Whether Route 53 accepts the batch: CREATE needs absence, DELETE a match. */
#define accepted ( \
	B.kind == create && !owner && !record || \
	B.kind == claim_orphan && claim_matches && orphan_is_bare || \
	B.kind == remove && claim_matches && record == B.seen_record || \
	(B.kind == upsert || B.kind == release || B.kind == remove_orphan) && claim_matches)

/* The invariants. Each is worked out as a batch is applied. */
bool paired = true;	/* a sidecar's record has that sidecar's claim */
bool fenced = true;	/* a record changes only under the very claim that was read */
bool no_theft = true;	/* a live record is touched only by its owner, or taken by right */

#ifdef ONLY
bool replaced[4];
#define once_stored(o, r) replaced[(o == a -> 0 : 2) + r]
#else
#define once_stored(o, r) true
#endif

inline apply() {
#ifdef ONLY
	if :: owner -> once_stored(owner, released) = true :: else fi;
#endif
	if
	:: record ->
		fenced = B.current || B.kind == release || B.kind == remove_orphan;
		no_theft = owner == B.sender ||
			owner && B.kind == upsert && (released || takes_over_for(B.sender))
	:: else
	fi;
	if
	:: B.kind == release -> owner = B.sender; released = true
	:: B.kind == remove -> owner = 0; released = false; record = 0
	:: B.kind == remove_orphan -> owner = 0; released = false
	:: else -> owner = B.sender; released = false; record = B.sender
	fi;
	paired = !record || record == hand || record == owner;
	for (k : 0 .. SLOTS - 1) {
		slot[k].current = false
	}
	k = 0
}

inline free_slot() {
	B.kind = 0; B.sender = 0; B.seen_record = 0;
	B.seen_owner = 0; B.seen_released = false; B.current = false
}

inline read_claim() {
	if
	:: B.seen_owner = owner; B.seen_released = released; B.current = (owner != 0)
	:: skip		/* a stale view with no claim */
	:: once_stored(a, false) -> B.seen_owner = a
	:: once_stored(b, false) -> B.seen_owner = b
	:: once_stored(a, true) -> B.seen_owner = a; B.seen_released = true
	:: once_stored(b, true) -> B.seen_owner = b; B.seen_released = true
	fi
}

/* The decision table. The record's part of the view is the free choice of a row. */
inline decide() {
	if
	/* Wanted, and no record is seen. */
	:: !B.seen_owner -> B.kind = create
	:: B.seen_owner -> B.kind = claim_orphan
	/* Wanted, and a record is seen: update, want again, take a release, take over. */
	:: B.seen_owner == B.sender || B.seen_owner && (B.seen_released || takes_over_for(B.sender)) ->
		B.kind = upsert
	/* Not wanted. */
	:: B.seen_owner == B.sender && !B.seen_released -> B.kind = release
	:: B.seen_owner == B.sender ->
		B.kind = remove;
		if :: B.seen_record = a :: B.seen_record = b :: B.seen_record = hand fi
	:: B.seen_owner == B.sender && proved_absent -> B.kind = remove_orphan
	fi
}

/*
 * Once a batch is decided, forget what can no longer affect it. With revisions,
 * that is the labels it read.
 */
inline forget() {
#ifndef NO_REVISION
	B.seen_owner = 0; B.seen_released = false
#else
	skip
#endif
}

proctype request(byte i) {
	byte k;
	do
	:: atomic {
		!B.kind ->
		if :: B.sender = a :: B.sender = b fi;
		read_claim();
		decide();
		printf("%e sends %e as batch %d, having read owner=%e released=%d current=%d\n",
			B.sender, B.kind, i, B.seen_owner, B.seen_released, B.current);
		forget()
	}
	:: d_step {
		B.kind && accepted ->
		apply();
		printf("batch %d lands: record=%e owner=%e released=%d\n", i, record, owner, released);
#ifdef ONLY
		assert(ONLY);
		paired = true; fenced = true; no_theft = true;
#else
		assert(paired); assert(fenced); assert(no_theft);
#endif
		free_slot()
	}
	:: d_step { B.kind -> printf("batch %d is rejected or lost\n", i); free_slot() }
	od
}

/* A person deletes the record, leaving an orphan, or makes one where there is none. */
proctype person() {
	do
	:: d_step { record -> record = 0; printf("a person deletes the record\n") }
	:: d_step { !record -> record = hand; printf("a person creates the record\n") }
	od
}

init {
	byte n;
	atomic {
		if
		:: printf("neither takes over\n")
		:: takes_over[1] = true; printf("b takes over from a\n")
		:: takes_over[0] = true; takes_over[1] = true; printf("each takes over from the other\n")
		fi;
		for (n : 0 .. SLOTS - 1) {
			run request(n)
		}
		run person()
	}
}
