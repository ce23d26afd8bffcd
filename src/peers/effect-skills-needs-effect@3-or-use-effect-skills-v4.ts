/**
 * The first import of an entry point. A module that a peer lacks stops a program before any of its code runs, so no
 * check can explain it. But the error names the importing file, and so each file here is named for what it needs.
 * An entry point must not itself import a module that Effect 4 lacks, or that error would come first.
 * @module
 */
export {} from "effect/ParseResult" // Effect 4 has no such module. Beside it, install effect-skills-v4.
