/* coll/board: one poster, and takers that read its slots and its lane. See progress.go, message.go and lane.go.
 * A message is staged in the lane, or lent from the poster's own buffer. The poster may fail at any wait.
 * Each NO_ macro removes a guard. */
#define TAKERS   2
#define DEPTH    2 /* slots */
#define SECTIONS 1 /* of the lane: fewer, so that it has a wait of its own */
#define MESSAGES 4
#define GARBAGE  99

mtype = { inlined, staged, lent };

byte stamp[DEPTH], payload[DEPTH]; /* stamps count from 1 */
mtype form[DEPTH];
byte lane[SECTIONS], buffer;
byte passed[TAKERS] = 1; /* a taker wants nothing before this stamp */
bool failed;

inline awaitFloor(s) {
	if
	:: passed[0] > s && passed[1] > s
	:: !(passed[0] > s && passed[1] > s) -> goto giveUp /* its context ends */
	fi
}

active proctype poster() {
	byte s = 1, posted[DEPTH], last[SECTIONS];
	mtype f;
	do
	:: s <= MESSAGES ->
		if :: f = inlined :: f = staged :: f = lent fi;
#ifndef NO_LANE_WAIT
		if :: f == staged -> awaitFloor(last[s % SECTIONS]) :: else fi;
#endif
#ifndef NO_SLOT_WAIT
		awaitFloor(posted[s % DEPTH]);
#endif
		posted[s % DEPTH] = s;
#ifdef NO_PUBLISH_LAST
		stamp[s % DEPTH] = s;
#endif
		if
		:: f == inlined -> payload[s % DEPTH] = s
		:: f == staged -> lane[s % SECTIONS] = s; last[s % SECTIONS] = s
		:: f == lent -> buffer = s
		fi;
		form[s % DEPTH] = f;
		stamp[s % DEPTH] = s;
		if
		:: f == lent ->
#ifndef NO_LOAN_WAIT
			awaitFloor(s);
#endif
			buffer = GARBAGE /* the call returns */
		:: else
		fi;
		s++
	:: else -> goto done
	od;
giveUp:
#ifdef NO_FAIL_FIRST
	buffer = GARBAGE;
#endif
	failed = true;
	buffer = GARBAGE;
done:
	skip
}

active [TAKERS] proctype taker() {
	byte s = 1, got;
	do
	:: s <= MESSAGES ->
		if
		:: stamp[s % DEPTH] == s
		:: stamp[s % DEPTH] != s && failed -> break
		fi;
		if
		:: form[s % DEPTH] == inlined -> got = payload[s % DEPTH]
		:: form[s % DEPTH] == staged -> got = lane[s % SECTIONS]
		:: else -> got = buffer
		fi;
		passed[_pid - 1] = s + 1;
#ifndef NO_LAST_LOOK
		if :: failed -> break :: else fi;
#endif
		assert(got == s);
		s++
	:: else -> break
	od
}
