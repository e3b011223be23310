// Small designs for Yosys to synthesise. Each module whose name starts with top_ is one.
module add #(parameter W = 4) (input [W-1:0] a, b, output [W:0] sum);
  assign sum = a + b;
endmodule
module both(input a, b, output y, z);
  assign y = a & b;
  assign z = a ^ b;
endmodule
module register(input clk, en, input [1:0] d, output reg [1:0] q);
  always @(posedge clk) if (en) q <= d;
endmodule

module top_slice(input [3:0] a, b, output [1:0] y);
  wire [4:0] sum;
  add one(a, b, sum);
  assign y = sum[2:1];
endmodule
module top_nand(input a, b, output y);
  wire t;
  both one(.a(a), .b(b), .y(t), .z());
  assign y = ~t;
endmodule
module top_tree(input [1:0] a, b, c, output [3:0] y);
  wire [2:0] ab;
  add #(2) one(a, b, ab);
  add #(3) two(ab, {1'b1, c}, y);
endmodule
module top_alu(input [2:0] a, b, input [1:0] op, output reg [2:0] y);
  always @* case (op) 0: y = a - b; 1: y = a & ~b; 2: y = a * b; 3: y = a >> b; endcase
endmodule
module top_select(input [15:0] data, input [3:0] s, output y, z, w);
  assign y = data[s], z = data[{s[2:0], 1'b0}], w = data[{s[1:0], 2'b11}];
endmodule
module top_constants(input a, b, output one, zero, same, y);
  assign one = 1, zero = 0, same = a, y = ~(a | b);
endmodule
module top_enable(input clk, en, input [1:0] d, output [1:0] y);
  wire [1:0] q;
  register one(clk, en, d, q);
  register two(clk, ~en, q ^ d, y);
endmodule
module top_counter(input clk, rst, en, output reg [2:0] n);
  always @(posedge clk) if (rst) n <= 5; else if (en) n <= n + 1;
endmodule
module top_gated_reset(input clk, rst_n, en_n, d, output reg p, q);
  always @(posedge clk) if (!en_n) {p, q} <= rst_n ? {d, p} : 2'b10;
endmodule
module top_async(input clk, rst_n, en, d, output reg p, q);
  always @(posedge clk, negedge rst_n) if (!rst_n) {p, q} <= 1; else begin p <= d; if (en) q <= p; end
endmodule
module top_memory(input clk, we, d, input [1:0] at, output y);
  reg cells [0:3];
  always @(posedge clk) if (we) cells[at] <= d;
  assign y = cells[at];
endmodule
module top_lfsr(input clk, load, input [3:0] seed, output reg [3:0] s, output odd);
  always @(posedge clk) s <= load ? seed : {s[2:0], s[3] ^ s[2]};
  assign odd = ^s;
endmodule
