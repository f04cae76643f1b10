// Paths are relative to the top of the checkout, where "make lint" runs ESLint.
import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  globalIgnores(["**/dist/", "**/.*/"]),
  js.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { curly: ["error", "multi-line"], eqeqeq: "error" } },
  { files: ["**/*.{ts,mts}"], extends: [typescript.configs.recommended] },
  { files: ["tests/clients/packages/testdata/**/*.test.cjs"], languageOptions: { globals: globals.jest } },
  {
    files: ["clients/typescript/src/**/*.ts"],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
    },
  },
);
