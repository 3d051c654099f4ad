/* internal/board: one poster and two takers, on communicators that share the poster's staging buffers. It shows that
 * no taker returns data that was overwritten, and that nobody waits for ever. The inlines are named for the functions of
 * progress.go, staging.go and eager.go. Each NO_ macro removes a guard.
 *
 * In each call the poster posts message 0 to one taker or both. Taker 0 posts message 1 before it reads, and the poster
 * may take that. To keep the search small, a run is one of three: messages of any form on one communicator; staged
 * and lent ones from a poster that may fail at any wait; or staged ones on two communicators.
 *
 * The model is sequentially consistent, so it says nothing of memory order. It also leaves out stamps that wrap, calls
 * that run at once in one rank (and so a staging buffer's lock), closing, and the steps that C hands back to Go. */
#define TAKERS  2
#define COMMS   2
#define CALLS   3 /* on both together */
#define DEPTH   2 /* slots in a ring; a staging buffer has one section and a board one eager buffer, so each has a wait of its own */
#define NOBODY  COMMS
#define GARBAGE 99

#define STAMP(call, message) (2 * (call) + (message))
#define SLOT(comm, stamp)    (DEPTH * (comm) + (stamp) / 2 % DEPTH)
#define MEMBER(comm, taker)  (TAKERS * (comm) + (taker))
#define READS(readers, taker) ((readers) >> (taker) & 1)

mtype = { inlined, eager, staged, lent };

/* The calls, which all ranks know. The poster chooses each as it comes to it. */
typedef Call { bit comm; byte readers };
Call calls[CALLS];
byte chosen;

/* Shared memory. */
typedef Slot { byte stamp; mtype form; byte payload };
Slot ring[COMMS * DEPTH];
byte eagerBuffers[COMMS], stagingBuffers[COMMS], usersBuffer;
byte passed[COMMS * TAKERS]; /* the acks: a taker wants nothing before this stamp */
byte replied[COMMS];         /* the stamp of taker 0's latest message */
bool failed;

/* The poster's own. */
typedef Posting { byte stamp; byte readers };
Posting postings[COMMS * DEPTH];
byte seen[COMMS * TAKERS], eagerStamp[COMMS];
byte owner[COMMS] = NOBODY, newest[COMMS]; /* of each staging buffer */
byte lastUsed[COMMS] = NOBODY;             /* the staging buffer of each port */
bool twoComms, mayFail;

inline awaitReader(slot, taker) {
	if
	:: READS(postings[slot].readers, taker) && seen[MEMBER(comm, taker)] <= postings[slot].stamp ->
		if
		:: passed[MEMBER(comm, taker)] > postings[slot].stamp -> seen[MEMBER(comm, taker)] = passed[MEMBER(comm, taker)]
		:: passed[MEMBER(comm, taker)] <= postings[slot].stamp && mayFail -> goto giveUp /* its context ends */
		fi
	:: else
	fi
}

inline isFree(slot) {
	awaitReader(slot, 0);
#ifdef NO_EVERY_READER
	if :: READS(postings[slot].readers, 0) :: else -> awaitReader(slot, 1) fi;
#else
	awaitReader(slot, 1);
#endif
	postings[slot].readers = 0
}

inline allAreFree(last) {
	if :: postings[DEPTH * comm].stamp <= last -> isFree(DEPTH * comm) :: else fi;
	if :: postings[DEPTH * comm + 1].stamp <= last -> isFree(DEPTH * comm + 1) :: else fi
}

#ifdef NO_OWNER_CHECK
#define STILL_OWNS(b) true
#else
#define STILL_OWNS(b) (owner[b] == comm)
#endif

#ifdef NO_DRAINED_CHECK
#define DRAINED(b) true
#else
#define DRAINED(b) (passed[MEMBER(owner[b], 0)] > newest[b] && passed[MEMBER(owner[b], 1)] > newest[b])
#endif

/* A port keeps its staging buffer, or takes the first if all in it has been read, or else gets another. */
inline lockStaging() {
	d_step {
		if
		:: lastUsed[comm] != NOBODY && STILL_OWNS(lastUsed[comm])
		:: else ->
			lastUsed[comm] = (owner[0] == NOBODY || DRAINED(0) -> 0 : 1);
			owner[lastUsed[comm]] = comm;
			newest[lastUsed[comm]] = 0
		fi
	}
}

/* Inside an atomic block the others run only while it waits. A block ends wherever they could see a difference. */
active proctype poster() {
	byte number[COMMS], comm, s;
	mtype form;
	if :: twoComms = true :: mayFail = true :: skip fi;
	do
	:: atomic {
		chosen < CALLS ->
		if :: comm = 0 :: twoComms && chosen > 0 -> comm = 1 fi;
		if :: calls[chosen].readers = 1 :: calls[chosen].readers = 2 :: calls[chosen].readers = 3 fi;
		calls[chosen].comm = comm;
		number[comm]++;
		s = STAMP(number[comm], 0);
		chosen++
	   };
	   atomic { /* Port.Post, up to the slot's stamp */
		if
		:: form = staged
		:: !twoComms -> form = lent
		:: !twoComms && !mayFail -> if :: form = inlined :: form = eager fi
		fi;
#ifndef NO_SLOT_WAIT
		isFree(SLOT(comm, s));
#endif
		if
		:: form == inlined -> ring[SLOT(comm, s)].payload = chosen
		:: form == eager ->
#ifndef NO_EAGER_WAIT
			if
			:: postings[SLOT(comm, eagerStamp[comm])].stamp == eagerStamp[comm] -> isFree(SLOT(comm, eagerStamp[comm]))
			:: else
			fi;
#endif
			eagerStamp[comm] = s;
			eagerBuffers[comm] = chosen
		:: form == staged ->
			lockStaging();
#ifndef NO_STAGING_WAIT
			allAreFree(newest[lastUsed[comm]]);
#endif
			newest[lastUsed[comm]] = s;
			stagingBuffers[lastUsed[comm]] = chosen;
			ring[SLOT(comm, s)].payload = lastUsed[comm]
		:: form == lent -> usersBuffer = chosen
		fi;
#ifdef NO_PUBLISH_LAST
		ring[SLOT(comm, s)].stamp = s
#else
		ring[SLOT(comm, s)].form = form
#endif
	   };
	   d_step {
		ring[SLOT(comm, s)].form = form;
		ring[SLOT(comm, s)].stamp = s;
		postings[SLOT(comm, s)].stamp = s;
		postings[SLOT(comm, s)].readers = calls[chosen - 1].readers
	   };
	   atomic {
		if /* Port.find: a peer that has posted in this call is done with the earlier ones, but not with this one. */
		:: replied[comm] > s && seen[MEMBER(comm, 0)] < s ->
#ifdef NO_ONLY_EARLIER_CALLS
			seen[MEMBER(comm, 0)] = s + 1
#else
			seen[MEMBER(comm, 0)] = s
#endif
		:: skip
		fi;
		if /* Port.End */
		:: form == lent ->
#ifndef NO_LOAN_WAIT
			isFree(SLOT(comm, s));
#endif
			usersBuffer = GARBAGE /* the call returns */
		:: else
		fi;
		form = 0
	   }
	:: chosen == CALLS -> goto done
	od;
giveUp:
#ifndef NO_FAIL_FIRST
	failed = true;
#endif
	atomic { usersBuffer = GARBAGE; stagingBuffers[0] = GARBAGE; stagingBuffers[1] = GARBAGE }; /* Port.Abandon */
	failed = true;
done:
	skip
}

active [TAKERS] proctype taker() {
	byte number[COMMS], call, comm, s, got;
	do
	:: d_step {
		call < chosen ->
		comm = calls[call].comm;
		number[comm]++;
		s = STAMP(number[comm], 0);
		if :: _pid == 1 -> replied[comm] = s + 1 :: else fi
	   };
	   if
	   :: !READS(calls[call].readers, _pid - 1) || ring[SLOT(comm, s)].stamp == s
	   :: failed -> break
	   fi;
	   d_step { /* To pass and to look for a failure at once after reading is the worst case. */
		if
		:: !READS(calls[call].readers, _pid - 1) -> got = call + 1
		:: else ->
			if
			:: ring[SLOT(comm, s)].form == eager -> got = eagerBuffers[comm]
			:: ring[SLOT(comm, s)].form == staged -> got = stagingBuffers[ring[SLOT(comm, s)].payload % COMMS]
			:: ring[SLOT(comm, s)].form == lent -> got = usersBuffer
			:: else -> got = ring[SLOT(comm, s)].payload
			fi
		fi;
		passed[MEMBER(comm, _pid - 1)] = STAMP(number[comm] + 1, 0);
		call++;
#ifdef NO_LAST_LOOK
		assert(got == call);
#else
		assert(got == call || failed);
#endif
		got = 0
	   }
	:: call == CALLS || failed -> break
	od
}
