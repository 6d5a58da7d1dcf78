// Draws a model with WebGL 2, in parallel projection.
import { normalsOf } from "./model.js";

const VERTEX_SHADER = `#version 300 es
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec3 color;
uniform mat3 axes;
uniform vec3 target, scale;
uniform vec4 clip;
uniform float depthShift;
out vec3 seen;
centroid out vec3 seenNormal, paint; // or a sliver would take them from far outside itself
out float beyondClip;
void main() {
  vec3 offset = position - target;
  seen = offset * axes * scale.y;
  seenNormal = normal * axes;
  paint = pow(color, vec3(2.2));
  beyondClip = dot(offset, clip.xyz) - clip.w;
  gl_Position = vec4(offset * axes * scale + vec3(0, 0, depthShift), 1);
}`;

const FRAGMENT_SHADER = `#version 300 es
precision highp float;
in vec3 seen;
centroid in vec3 seenNormal, paint;
in float beyondClip;
out vec4 pixel;
const vec3 KEY = normalize(vec3(-0.5, 0.65, 0.6)), FILL = normalize(vec3(0.8, -0.15, 0.45));
void main() {
  vec3 flatNormal = normalize(cross(dFdx(seen), dFdy(seen)));
  if (beyondClip > 0.0) discard;
  vec3 n = normalize((gl_FrontFacing ? seenNormal : -seenNormal) + flatNormal * max(0.01, 0.8 - length(seenNormal)));
  float facing = max(n.z, 0.0);
  vec3 light = vec3(0.95, 0.89, 0.78) * max(dot(n, KEY), 0.0) + vec3(0.1, 0.12, 0.17) * max(dot(n, FILL), 0.0)
    + 0.03 + 0.16 * facing * facing;
  float gloss = 0.14 * pow(max(dot(n, normalize(KEY + vec3(0, 0, 1))), 0.0), 40.0);
  vec3 lit = gl_FrontFacing ? paint * light * mix(0.75, 1.0, facing) + gloss : paint * (0.26 + 0.1 * light);
  pixel = vec4(pow(lit * mix(1.15, 0.3, smoothstep(0.25, 0.85, gl_FragCoord.z)), vec3(1.0 / 2.2)), 1);
}`;

const POSITION = 0, NORMAL = 1, COLOR = 2;
const UNIFORMS = ["axes", "target", "scale", "clip", "depthShift"];

// Where two parts share a wall, the inside of the one that is cut open wins by this much.
const INSIDE_LEAD = 1e-4;

export class Renderer {
  constructor(gl) {
    const program = gl.createProgram();
    for (const [kind, source] of [[gl.VERTEX_SHADER, VERTEX_SHADER], [gl.FRAGMENT_SHADER, FRAGMENT_SHADER]]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(gl.getProgramInfoLog(program));
    gl.useProgram(program);
    gl.enable(gl.DEPTH_TEST);
    this.gl = gl;
    this.uniforms = Object.fromEntries(UNIFORMS.map((name) => [name, gl.getUniformLocation(program, name)]));
    this.buffers = [POSITION, NORMAL, COLOR].map(() => gl.createBuffer());
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
  }

  fill(attribute, data, type, stride) {
    const { gl } = this;
    gl.bindBuffer(gl.ARRAY_BUFFER, this.buffers[attribute]);
    gl.bufferData(gl.ARRAY_BUFFER, data, gl.STATIC_DRAW);
    gl.vertexAttribPointer(attribute, 3, type, type !== gl.FLOAT, stride, 0);
    gl.enableVertexAttribArray(attribute);
  }

  load(model) {
    const { gl } = this;
    const colored = model.parts.filter((part) => part.colors);
    this.fill(POSITION, model.vertices, gl.FLOAT, 0);
    this.fill(NORMAL, normalsOf(model), gl.BYTE, 4);
    this.fill(COLOR, colored.length ? model.vertices.length : 0, gl.UNSIGNED_BYTE, 0);
    for (const part of colored) gl.bufferSubData(gl.ARRAY_BUFFER, 3 * part.firstVertex, part.colors);
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, model.faces, gl.STATIC_DRAW);
  }

  drawParts(parts, depthShift) {
    const { gl } = this;
    gl.uniform1f(this.uniforms.depthShift, depthShift);
    for (const part of parts) {
      if (part.colors) gl.enableVertexAttribArray(COLOR);
      else gl.disableVertexAttribArray(COLOR);
      gl.vertexAttrib3f(COLOR, part.color[0] / 255, part.color[1] / 255, part.color[2] / 255);
      gl.drawElements(gl.TRIANGLES, 3 * part.triangles, gl.UNSIGNED_INT, 12 * part.firstTriangle);
    }
  }

  // `lens` is what Camera.lens gives.
  draw(parts, lens) {
    const { gl, uniforms } = this;
    gl.viewport(0, 0, gl.drawingBufferWidth, gl.drawingBufferHeight);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.uniformMatrix3fv(uniforms.axes, false, lens.axes.flat());
    gl.uniform3fv(uniforms.target, lens.target);
    gl.uniform3fv(uniforms.scale, lens.scale);
    gl.uniform4fv(uniforms.clip, lens.clip || [0, 0, 0, 1]);
    gl.disable(gl.CULL_FACE);
    if (lens.clip && parts.length > 1) {
      gl.enable(gl.CULL_FACE);
      gl.cullFace(gl.FRONT);
      this.drawParts(parts, lens.depthShift - INSIDE_LEAD);
      gl.cullFace(gl.BACK);
    }
    this.drawParts(parts, lens.depthShift);
  }
}
