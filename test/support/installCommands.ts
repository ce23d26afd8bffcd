import { pages, read } from "./pages.js"

/** What follows each `npm install` in the manual, in a code span or on a line of a block, but for Effect 4's package. */
export const installsInPages = pages
  .flatMap((page) =>
    Array.from(read(page).matchAll(/(?:`|^)npm install ([^`\n#]+)/gm), ([, words]) => ({
      page,
      words: words.trim().split(" ")
    }))
  )
  .filter(({ words }) => !words[0].includes("effect-skills-v4"))
