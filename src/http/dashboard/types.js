// What the dashboard reads of the API's replies. `api/v1/openapi.json` describes them in full.

/**
 * @typedef {[x: number, y: number]} Point
 * @typedef {[x: number, y: number, length: number]} Run
 * @typedef {{next: number | null, total?: number}} Paged
 *
 * @typedef {object} Status
 * @property {number} frames_per_second
 * @property {number} frames_dropped
 * @property {boolean} has_background
 * @property {boolean} needs_token
 * @property {Camera} camera
 * @property {{kind: string, state: string, reason: string | null, angle_deg: number | null} | null} turntable
 * @property {{state: string, reason: string | null, objects: number}} library
 * @property {{state: string, progress: number | null, reason: string | null}} model
 * @property {Link | null} [fleet]
 *
 * @typedef {object} Camera
 * @property {string} source
 * @property {"starting" | "streaming" | "blind"} state
 * @property {string | null} reason
 * @property {{model: string, warnings: string[]} | null} device
 *
 * @typedef {object} Link
 * @property {"connecting" | "connected" | "offline"} state
 * @property {string | null} reason
 * @property {string} station
 * @property {"station" | "workers"} answered_by
 * @property {number} pending
 *
 * @typedef {object} Station
 * @property {string} name
 * @property {string} role
 * @property {boolean} online
 * @property {string} last_seen
 * @property {string} version
 * @property {number} objects
 * @property {boolean} has_model
 *
 * @typedef {{object: string, name: string, notes: string[]}} Clash
 *
 * @typedef {object} Tracked
 * @property {number} track
 * @property {string | null} name
 * @property {string | null} category
 * @property {number | null} confidence
 * @property {string | null} reason
 * @property {boolean} covered
 * @property {{id: string, name: string, score: number}[]} candidates
 * @property {[number, number, number, number]} bbox_px
 * @property {[number, number, number] | null} size_m
 *
 * @typedef {object} Picture
 * @property {Point} size_px
 * @property {string} jpeg
 * @property {Run[][]} masks
 * @property {boolean} has_table
 * @property {Run[]} table
 * @property {Point[] | null} workspace_px
 * @property {{frame: number, surface_found: boolean, objects: Tracked[]}} scene
 *
 * @typedef {object} Taught
 * @property {string} id
 * @property {string} name
 * @property {string | null} category
 * @property {number} revision
 * @property {string} created
 * @property {number} views
 * @property {number} views_elsewhere
 * @property {boolean} needs_views
 * @property {string | null} cover
 *
 * @typedef {{name: string, category: string | null}} Lesson
 *
 * @typedef {object} Advice
 * @property {boolean} more_views_would_help
 * @property {string} reason
 * @property {number[]} elevations_deg
 *
 * @typedef {object} Preview
 * @property {string | null} problem
 * @property {string | null} png
 * @property {boolean} has_platter
 * @property {number | null} elevation_deg
 * @property {{height_m: number, tilt_deg: number} | null} tripod
 *
 * @typedef {object} Capture
 * @property {string} id
 * @property {string} name
 * @property {"running" | "paused" | "done" | "cancelled" | "failed"} state
 * @property {string | null} reason
 * @property {"stepped" | "manual" | "continuous" | "free" | "shown" | "recorded" | null} motion
 * @property {string | null} activity
 * @property {boolean} needs_confirmation
 * @property {number} views
 * @property {number} views_wanted
 * @property {(number | null)[]} angles_deg
 * @property {{at: string, reason: string}[]} left_out
 * @property {string[]} warnings
 * @property {number | null} elevation_deg
 * @property {boolean | null} registered
 * @property {Taught | null} object
 * @property {string[]} lookalikes
 *
 * @typedef {Lesson & {side: string | null, views: number, views_wanted: number}} Unfinished
 * @typedef {Lesson & {side: string | null, views: number, continuous?: boolean, unfinished?: string}} CaptureRequest
 *
 * @typedef {{id: number, time: string, reason: string, candidate: string | null}} ReviewItem
 * @typedef {{id: number, items: ReviewItem[]}} ReviewGroup
 *
 * @typedef {object} Sighting
 * @property {number} id
 * @property {string | null} name
 * @property {string | null} category
 * @property {number | null} confidence
 * @property {string | null} reason
 * @property {string} first_seen
 * @property {string} last_seen
 */

export {};
