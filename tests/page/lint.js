// Lints these tests, and the scripts of the page. Those share one scope, so they are linted as the one script that they become.

import { readFileSync } from "node:fs";

import js from "@eslint/js";
import { ESLint } from "eslint";
import globals from "globals";

const languageOptions = { globals: { ...globals.browser, ...globals.node } };
const eslint = new ESLint({ overrideConfigFile: true, overrideConfig: [js.configs.recommended, { languageOptions }] });
const folder = new URL("../../crates/bufferization/src/report/page/", import.meta.url);
const scripts = ["figures", "text", "charts", "tables", "main"].map((name) => readFileSync(new URL(`${name}.js`, folder), "utf8"));
const results = [...(await eslint.lintFiles("*.js")), ...(await eslint.lintText(scripts.join(""), { filePath: "page.js" }))];
console.log(await (await eslint.loadFormatter()).format(results));
process.exitCode = Number(results.some((result) => result.messages.length));
