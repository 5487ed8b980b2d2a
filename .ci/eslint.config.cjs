// The rules for the page's scripts. CommonJS finds the packages through NODE_PATH, outside the repository.
const js = require("@eslint/js");
const globals = require("globals");

module.exports = [js.configs.recommended, { languageOptions: { globals: globals.browser } }];
