/** The small DOM that comes with Readability, as far as it is used. */
declare module '@mozilla/readability/JSDOMParser.js' {
  export interface Node {
    childNodes: Node[];
    appendChild(child: Node): void;
    setAttribute(name: string, value: string): void;
  }
  export default class JSDOMParser {
    parse(html: string): { body: Node; createElement(name: string): Node; createTextNode(text: string): Node };
  }
}
