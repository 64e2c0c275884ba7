import { expose } from "comlink";
import declarations from "virtual:cell-declarations";
import { CellLanguage } from "./cell-language.ts";

expose(new CellLanguage(declarations));
