// What a verdict on a run can rest on: which frames are whole, and what each thread did in them.

#ifndef LP_EVIDENCE_H
#define LP_EVIDENCE_H

#include "analyze/track.h"
#include "formats/run.h"

/// Whether its scopes count in a verdict.
LP_INLINE bool lp_is_evidence(const lp_frame *frame) {
    return lp_is_comparable(frame) && !frame->has_loss;
}

/// Indices into an analysis's `frames`.
typedef struct lp_frame_range {
    size_t first, end;
} lp_frame_range;

/// The frames that a closing slice covers. Unless it is a frame itself, the thread spent all of
/// each in its innermost scope.
lp_frame_range lp_frames_of_slice(const lp_analysis *analysis, const lp_track *track);

/// What an analysed run lacks. Rings that kept only the newest frames lack nothing of those.
typedef struct lp_gaps {
    uint64_t frames;        ///< Whose marks were lost.
    uint64_t partial;       ///< Frames that lost scopes, after the first that did not.
    bool has_lost_anything; ///< Of its scopes or frames, even before that one.
    bool lacks_scopes;      ///< And it is not known in which frames.
    bool lacks_passes, lacks_events;
    bool is_interrupted; ///< By a crash, a hang or a cut, so that the worst of it may be missing.
} lp_gaps;

lp_gaps lp_gaps_of(const lp_run *run);

/// Whether so many of `all` are missing that the rest cannot speak for them: over one in 100.
LP_INLINE bool lp_is_too_many(uint64_t missing, uint64_t all) {
    return missing > all / 100;
}

#endif
