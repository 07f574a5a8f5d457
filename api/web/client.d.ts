export * from "../../clients/js/src/index.ts";
